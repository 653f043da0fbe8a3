// Finds another way when an answer repeats a key, or the validator refuses it.
//
// Within the offending value, it goes back to the choice that the model was least sure of, and bans what was picked
// there. So each attempt differs from all before it, and the likeliest alternatives come first.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/token.h"
#include "model/vocabulary.h"
#include "sampling/sampler.h"

namespace surefoot {

class Backtracker {
public:
    // Selects among the tokens that are not banned here, and notes what the next best would have cost.
    Token select(std::span<float> logits, std::size_t position, const Sampler& sampler, const Vocabulary& vocabulary);

    // Picks a position in [first, last) to go back to, and bans its token. Nothing, when no position offers a choice.
    std::optional<std::size_t> take(std::size_t first, std::size_t last);

    // Forgets the choices from this position on.
    void forget(std::size_t position);

private:
    struct Fork {
        std::size_t position = 0;
        Tokens banned;
        Token picked = 0;
        float margin = 0;  // how far the next alternative's logit lies below the best
    };

    std::vector<Fork> forks_;  // by position
};

}  // namespace surefoot
