// Finds another way when the validator refuses a finished answer.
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

class Detours {
public:
    // Selects among the tokens that are not banned here, and notes what the next best would have cost.
    Token select(std::span<float> logits, std::size_t position, const Sampler& sampler, const Vocabulary& vocabulary);

    // Picks a position in [first, last) to go back to, and bans its token. Nothing, when no position offers a choice.
    std::optional<std::size_t> take(std::size_t first, std::size_t last);

    std::size_t taken() const { return taken_; }

private:
    struct Fork {
        std::size_t position = 0;
        Tokens banned;
        Token picked = 0;
        float regret = 0;  // how far the next alternative's logit lies below the best
    };

    std::vector<Fork> forks_;  // by position
    std::size_t taken_ = 0;
};

}  // namespace surefoot
