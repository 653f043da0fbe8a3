// Token selection. It has no state: the randomness is a function of the seed, the position and the token.
//
// Each token gets its own noise, and the highest noisy logit wins (the Gumbel-max trick). So a pick does not depend on
// how earlier tokens were batched, and a draft model with similar logits and the same noise tends to pick the same.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/token.h"

namespace surefoot {

struct Sampler {
    float temperature = 0;  // zero picks the highest logit, and the lowest id among equals
    std::size_t top_k = 0;  // zero keeps all
    float top_p = 1;
    float min_p = 0;
    std::uint64_t seed = 0;

    // Applies top-k, top-p, min-p and temperature, in that order. The logits hold no NaN. Throws NoToken when all are
    // masked.
    Token select(std::span<const float> logits, std::size_t position) const;

    // What select() adds to this token's logit, after dividing that by the temperature. It has a mean of about 0.58.
    double noise(std::size_t position, Token token) const;
};

}  // namespace surefoot
