#include "speculative/choice_drafter.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "speculative/passage.h"

namespace surefoot {
namespace {

constexpr std::size_t small_mask = 160;
constexpr std::size_t most_recent_choices = 1 << 14;
constexpr int longest_streak = 3;

}  // namespace

ChoiceDrafter::ChoiceDrafter(const Vocabulary& vocabulary, RecentChoices& recent_choices, std::string passage)
    : vocabulary_(vocabulary), recent_choices_(recent_choices), passage_(std::move(passage)) {}

void ChoiceDrafter::guess(const Situation& situation, std::vector<Guess>& guesses) {
    masks_.erase(situation.node);
    if (situation.mask == nullptr) return;
    Tokens allowed = situation.mask->first(small_mask + 1);
    if (allowed.empty() || allowed.size() > small_mask) return;

    const std::uint64_t fingerprint = hash_of(allowed);
    masks_[situation.node] = fingerprint;
    if (const auto recent = recent_choices_.find(fingerprint); recent != recent_choices_.end()) {
        // Each mask has its own acceptance rate: an opening quote repeats, and a digit does not.
        const bool steady = recent->second.streak == longest_streak;
        guesses.push_back({recent->second.token, Origin::Grammar,
                           evidence_of("recent", steady, steady ? fingerprint : 0), steady ? 0.8 : 0.4});
    }
    std::erase_if(allowed, [this](Token token) { return !vocabulary_.contains(token); });
    if (!allowed.empty()) guesses.push_back(likeliest(std::move(allowed)));
}

// Most of the allowed tokens are the beginnings of others. The real options are those that nothing extends.
Guess ChoiceDrafter::likeliest(Tokens allowed) const {
    const auto piece = [this](Token token) { return std::string_view(vocabulary_.piece(token)); };
    std::ranges::sort(allowed, {}, piece);
    Tokens options;
    for (std::size_t i = 0; i < allowed.size(); ++i) {
        if (i + 1 == allowed.size() || !piece(allowed[i + 1]).starts_with(piece(allowed[i])))
            options.push_back(allowed[i]);
    }
    if (options.size() == 1) return {options[0], Origin::Grammar, evidence_of("only option"), 0.9};

    // Where the options are a quote with various rare marks after it, the plain quote is the usual token.
    const std::string_view first = piece(options.front());
    const std::string_view stem(first.begin(), std::ranges::mismatch(first, piece(options.back())).in1);
    const auto is_word = [&](Token token) { return is_letter(piece(token).back()); };
    const auto plain = vocabulary_.find(stem);
    if (plain && !stem.empty() && std::ranges::count(allowed, *plain) > 0 &&
        2 * static_cast<std::size_t>(std::ranges::count_if(options, is_word)) < options.size()) {
        return {*plain, Origin::Grammar, evidence_of("stem"), 0.9};
    }

    const auto mentioned = [&](Token token) {
        return piece(token).size() > 2 && contains(passage_, lower_case(piece(token)));
    };
    const auto mentions = std::ranges::count_if(options, mentioned);
    if (mentions > 0) std::erase_if(options, std::not_fn(mentioned));
    // Tokenizers number their tokens roughly by frequency.
    const std::size_t alternatives = std::min<std::size_t>(options.size(), 5);
    return {std::ranges::min(options), Origin::Grammar,
            evidence_of("option", alternatives, mentions > 0, is_word(options[0])),
            0.8 / static_cast<double>(options.size())};
}

void ChoiceDrafter::learn(std::size_t node, Token picked) {
    const auto fingerprint = masks_.find(node);
    if (fingerprint == masks_.end()) return;
    if (recent_choices_.size() >= most_recent_choices) recent_choices_.clear();
    RecentChoice& recent = recent_choices_[fingerprint->second];
    if (recent.token == picked) {
        recent.streak = std::min(recent.streak + 1, longest_streak);
    } else if (--recent.streak <= 0) {
        recent = {picked, 1};
    }
}

}  // namespace surefoot
