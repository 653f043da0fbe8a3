// The built-in processors that run before the caller's: penalties, then logit bias.
#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "base/token.h"

namespace surefoot {

struct Penalties {
    // Divides a positive logit and multiplies a negative one, once for each distinct token in the window.
    float repeat = 1;
    std::size_t repeat_window = 64;  // the newest tokens, prompt included
    // Subtracted once, and once for each time, for a token that has been generated.
    float presence = 0;
    float frequency = 0;

    void apply(std::span<float> logits, TokenSpan sequence, std::size_t prompt_length) const;
};

struct LogitBias {
    std::vector<std::pair<Token, float>> terms;

    void apply(std::span<float> logits) const;
};

}  // namespace surefoot
