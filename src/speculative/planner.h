// Decides how much of each draft is worth verifying.
//
// A token of the answer must pass through the model once, now or later. So a drafted token wastes its share of the pass
// when it is rejected. When it is accepted and a real choice follows, it saves the fixed part of a later pass. The plan
// with the best balance of the two gives the most tokens per millisecond over the whole answer.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "speculative/cost_curve.h"

namespace surefoot {

// One drafted token, as the planner sees it.
struct Link {
    double reach = 1;     // the chance that it and all before it are accepted
    bool decides = true;  // the token after it needs logits
};

struct Offer {
    std::vector<Link> links;
    // On a recurrent model, the tokens that a rejection makes the next pass repeat, besides the accepted ones.
    std::size_t replayed = 0;
    std::size_t length = 0;  // set by plan()
};

class Planner {
public:
    explicit Planner(bool recurrent) : recurrent_(recurrent) {}

    // Sets each offer's length, for a batch that holds `tokens` already and has room for `room` more.
    void plan(std::span<Offer* const> offers, std::size_t tokens, std::size_t room) const;

    // What an accepted guess saves, with this many sequences generating.
    double prize_ms(std::size_t sequences) const;
    // What any guess adds to a batch of this many tokens, averaged over the kernels' tiles.
    double stake_ms(std::size_t tokens) const;
    const CostCurve& costs() const { return costs_; }

    void record_pass(std::size_t tokens, double ms) { costs_.record(tokens, ms); }
    void record_checkpoint(double ms);
    // For a pass without prompt tokens: how many of its tokens were kept, and how many choices it settled.
    void record_yield(std::size_t sequences, std::size_t tokens, std::size_t kept, std::size_t decisions);

private:
    double fixed_ms() const { return costs_.ms(1) - costs_.token_ms(); }
    std::size_t best_length(const Offer& offer, std::size_t tokens, std::size_t room, double decision_ms) const;

    bool recurrent_;
    CostCurve costs_;
    double checkpoint_ms_ = 0;
    // Recent time per choice, over the fixed part of a pass. The better drafts go, the less one more choice is worth.
    double spent_ = 1;
    double decided_ = 1;
};

}  // namespace surefoot
