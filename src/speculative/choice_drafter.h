// Guesses among the few tokens that a constraint leaves open: an enum value, a tool's name, an opening quote.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/vocabulary.h"
#include "speculative/drafter.h"

namespace surefoot {

// What the model picked when it last met each small mask. It outlives the sequences.
struct RecentChoice {
    Token token = 0;
    int streak = 0;
};
using RecentChoices = std::unordered_map<std::uint64_t, RecentChoice>;

class ChoiceDrafter final : public Drafter {
public:
    // `passage` is the text that the answer is about, in lower case.
    ChoiceDrafter(const Vocabulary& vocabulary, RecentChoices& recent_choices, std::string passage);

    void guess(const Situation& situation, std::vector<Guess>& guesses) override;
    void learn(std::size_t node, Token picked) override;

private:
    Guess likeliest(Tokens allowed) const;

    const Vocabulary& vocabulary_;
    RecentChoices& recent_choices_;
    std::string passage_;
    std::unordered_map<std::size_t, std::uint64_t> masks_;  // the fingerprint at each depth of the present draft
};

}  // namespace surefoot
