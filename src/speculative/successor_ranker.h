// Turns what is known of some candidates for the next token into the chance of each, and learns from the model's picks.
// It is a softmax regression over the candidates and "none of them".
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "base/token.h"

namespace surefoot {

struct Candidate {
    Token token = 0;
    // Its probability by each source:
    float shared = 0;    // the engine's table
    float own = 0;       // the sequence's table
    float recent = 0;    // the last rows, in which it was passed over
    float rejected = 0;  // the rows of the guesses that the last token took the place of
    float backed = 0;    // the rate of another drafter's guess at it
    float opposed = 0;   // the best rate of such a guess at any other token
    bool in_prompt = false;
    float noise = 0;  // what sampling will add to its logit, less the mean; in logits
    float chance = 0;
};

class SuccessorRanker {
public:
    void rate(std::span<Candidate> candidates) const;
    // The candidates are as rate() left them.
    void learn(std::span<const Candidate> candidates, Token picked);

private:
    using Features = std::array<float, 12>;
    static Features features_of(const Candidate& candidate);

    // It starts from a fit to prose, in the order of features_of().
    Features weights_{-0.75F, 0.6F, 1.4F, 0.32F, 0.18F, -0.8F, 0.4F, 0.5F, 0.6F, 0.4F, 0.6F, 0.9F};
    Features squares_{};  // of recent gradients, which set the size of each weight's steps
};

}  // namespace surefoot
