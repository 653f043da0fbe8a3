#include "speculative/history_drafter.h"

#include <algorithm>
#include <array>
#include <string>

namespace surefoot {
namespace {

constexpr std::size_t most_own_bytes = std::size_t{1} << 20;
constexpr std::size_t attempts = 3;  // continuations to try before one is legal

enum class Source : std::uint8_t { Prompt, Output, EarlierAnswer };

struct Continuation {
    std::size_t matched = 0;
    Source source = Source::Prompt;
    std::string text;
};

// The rate of right guesses rises with the length of the match.
struct Band {
    std::size_t below;
    double prior;
};
constexpr std::array<Band, 7> bands{{{6, 0.12}, {9, 0.22}, {13, 0.35}, {20, 0.5}, {32, 0.65}, {64, 0.8}, {~0U, 0.92}}};

// What follows `from` in the text. Past the end it repeats, as the text will if the guess holds.
std::string read_on(std::string_view text, std::size_t from) {
    const std::string_view period = text.substr(from, Speller::lookahead);
    std::string result(period);
    while (result.size() < Speller::lookahead) result += period;
    return result;
}

}  // namespace

HistoryDrafter::HistoryDrafter(Speller& speller, const TextIndex& earlier_answers, std::size_t prompt_bytes,
                               std::size_t expected_bytes)
    : speller_(speller),
      earlier_answers_(earlier_answers),
      prompt_bytes_(prompt_bytes),
      own_(std::min(expected_bytes, most_own_bytes)) {}

void HistoryDrafter::guess(const Situation& situation, std::vector<Guess>& guesses) {
    own_.append(situation.text.substr(own_.size(), situation.settled_bytes - own_.size()));

    std::vector<Continuation> options;
    for (const auto& match : own_.find(situation.text)) {
        const Source source = match.end < prompt_bytes_ ? Source::Prompt : Source::Output;
        options.push_back({match.length, source, read_on(situation.text, match.end)});
    }
    for (const auto& match : earlier_answers_.find(situation.text)) {
        options.push_back({match.length, Source::EarlierAnswer, earlier_answers_.read(match.end, Speller::lookahead)});
    }
    std::ranges::stable_sort(options, std::greater{}, &Continuation::matched);

    for (std::size_t i = 0; i < std::min(attempts, options.size()); ++i) {
        const Continuation& best = options[i];
        const std::optional<Token> token = speller_.first_token(best.text);
        if (!token || !situation.allows(*token)) continue;

        // Other places with a match of similar length vote on it.
        int votes = 0;
        for (std::size_t j = i + 1; j < options.size() && 2 * options[j].matched > best.matched; ++j) {
            votes += options[j].text.starts_with(speller_.vocabulary().piece(*token)) ? 1 : -1;
        }
        const int support = std::clamp(votes, -1, 1);
        const Band& band = *std::ranges::find_if(bands, [&](const Band& b) { return best.matched < b.below; });
        const double prior = support < 0 ? band.prior * 0.6 : band.prior + support * 0.3 * (1 - band.prior);
        guesses.push_back({*token, Origin::History,
                           evidence_of("history", band.below, best.source, support, situation.mask != nullptr), prior});
        return;
    }
}

}  // namespace surefoot
