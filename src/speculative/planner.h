// Decides how much of each draft is worth verifying.
//
// A token of the answer must pass through the model once, now or later. So a drafted token wastes its share of the pass
// when it is rejected. When it is accepted and a sampled token follows, it saves the fixed part of a later pass.
// planner.cpp has the formula.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "speculative/cost_curve.h"

namespace surefoot {

struct ProposedToken {
    double acceptance = 1;     // the probability that it and all that lead to it are accepted; 1 only if all are forced
    bool wants_logits = true;  // the token after it is sampled
};

// A draft, as the planner sees it: its tokens by falling acceptance, on whichever branch they lie.
struct Proposal {
    std::vector<ProposedToken> tokens;
    // On a recurrent model, the tokens that a rejection makes the next pass recompute, besides the accepted ones.
    std::size_t recomputed = 0;
    std::size_t length = 0;  // how many tokens to verify; set by plan()
};

class Planner {
public:
    explicit Planner(bool recurrent) : recurrent_(recurrent) {}

    // Sets each proposal's length, for a batch that holds `tokens` already and has room for `room` more.
    void plan(std::span<Proposal* const> proposals, std::size_t tokens, std::size_t room) const;

    // What an accepted guess saves, with this many sequences generating.
    double saving_ms(std::size_t sequences) const { return sample_ms(sequences) + costs_.token_ms(); }
    // What verifying any guess adds to a batch of this many tokens, averaged over the kernels' tiles.
    double verify_ms(std::size_t tokens) const;
    // The same for the number of guesses that suits those tiles best. A guess that saves less cannot pay.
    double least_verify_ms(std::size_t tokens) const;
    const CostCurve& costs() const { return costs_; }

    void record_pass(std::size_t tokens, double ms) { costs_.record(tokens, ms); }
    void record_checkpoint(double ms);
    // For a step without prefill: how many of its tokens were kept, and how many it sampled.
    void record_step(std::size_t sequences, std::size_t tokens, std::size_t kept, std::size_t sampled);

private:
    double fixed_ms(std::size_t sequences) const;
    double sample_ms(std::size_t sequences) const;
    std::size_t best_length(const Proposal& proposal, std::size_t tokens, std::size_t room, double per_sample_ms) const;

    bool recurrent_;
    CostCurve costs_;
    double checkpoint_ms_ = 0;
    // Decaying sums over recent steps: the time that went into no kept token, in units of fixed_ms(), and the tokens
    // sampled for each sequence.
    double recent_passes_ = 1;
    double recent_samples_ = 1;
};

}  // namespace surefoot
