// The acceptance rate of guesses with the same evidence, with more weight on recent ones.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <unordered_map>

#include "speculative/drafter.h"

namespace surefoot {

class AcceptanceRates {
public:
    double rate(const Guess& guess) const {
        const double prior = guess.prior > 0 ? std::min(guess.prior, 1.0) : 0;
        const auto found = tallies_.find(guess.evidence);
        if (found == tallies_.end()) return prior;
        return (found->second.hits + prior_weight * prior) / (found->second.trials + prior_weight);
    }

    void record(const Guess& guess, bool hit) {
        if (guess.evidence == Guess::learned) return;
        if (tallies_.size() >= most_kinds) tallies_.clear();
        Tally& tally = tallies_[guess.evidence];
        tally.hits = tally.hits * decay + (hit ? 1 : 0);
        tally.trials = tally.trials * decay + 1;
    }

private:
    static constexpr double prior_weight = 4;  // in trials
    static constexpr double decay = 0.98;
    static constexpr std::size_t most_kinds = 1 << 14;

    struct Tally {
        double hits = 0;
        double trials = 0;
    };
    std::unordered_map<std::uint64_t, Tally> tallies_;
};

}  // namespace surefoot
