// Passes over a row of logits. Each runs for every generated token, so each is written to vectorize.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/token.h"

namespace surefoot {

// Throws InvalidLogits if any is NaN.
void require_numbers(std::span<const float> logits);

// Masks every token that is not in `allowed`.
void apply_mask(std::span<float> logits, const TokenMask& allowed);

float highest(std::span<const float> logits);

// The logarithm of the softmax's denominator.
float log_sum_exp(std::span<const float> logits);

struct ScoredToken {
    Token token = 0;
    float score = 0;

    // Higher scores first, then lower ids.
    bool operator<(const ScoredToken& other) const {
        return score != other.score ? score > other.score : token < other.token;
    }
};

// The `count` best tokens that are not masked, best first.
std::vector<ScoredToken> best_tokens(std::span<const float> logits, std::size_t count);

}  // namespace surefoot
