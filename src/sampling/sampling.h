// Everything that a request says about how logits become a token, and the one chain of processors that applies it.
#pragma once

#include <cstddef>
#include <span>

#include "sampling/logits_processor.h"
#include "sampling/penalties.h"
#include "sampling/sampler.h"

namespace surefoot {

// What the chain needs to know of one position in a sequence.
struct ChainInput {
    TokenSpan tokens;  // the prompt included
    std::size_t prompt_length = 0;
    LogitsProcessor processor{};    // the caller's
    LogitsProcessor before_mask{};  // the engine's own, which may rely on there being no NaN
    const TokenMask* mask = nullptr;
};

struct Sampling {
    Penalties penalties;
    LogitBias bias;
    Sampler sampler;

    // Readies the logits for the sampler: penalties, bias, the processors, the mask. Throws InvalidLogits for a NaN.
    void process(std::span<float> logits, const ChainInput& input) const;
};

}  // namespace surefoot
