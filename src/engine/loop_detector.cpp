#include "engine/loop_detector.h"

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace surefoot {
namespace {

constexpr std::size_t shortest_loop = 200;  // tokens
constexpr std::size_t spare_repeats = 4;
constexpr std::size_t longest_unit = 512;  // tokens
constexpr std::size_t check_every = 8;     // tokens
constexpr std::size_t longest_lookahead = 32768;

struct Run {
    TokenSpan unit;  // the last tokens
    std::size_t repeats = 0;
};

std::optional<Run> repeating_end(TokenSpan tokens) {
    for (std::size_t period = 1; period <= std::min(longest_unit, tokens.size() / spare_repeats); ++period) {
        const auto earlier = tokens.rbegin() + static_cast<std::ptrdiff_t>(period);
        const auto length =
            static_cast<std::size_t>(std::mismatch(earlier, tokens.rend(), tokens.rbegin()).first - tokens.rbegin());
        if (length >= std::max(shortest_loop, spare_repeats * period)) return Run{tokens.last(period), length / period};
    }
    return std::nullopt;
}

using WordCounts = std::map<std::string_view, std::size_t>;

// Runs of letters, and numbers with their fractions. Each byte of other scripts counts as a word.
WordCounts words_in(std::string_view lower) {
    WordCounts counts;
    for (std::size_t at = 0; at < lower.size();) {
        const bool number = is_digit(lower[at]);
        const std::size_t end =
            std::min(lower.find_first_not_of(number ? "0123456789." : "abcdefghijklmnopqrstuvwxyz", at), lower.size());
        const std::string_view word = lower.substr(at, std::max<std::size_t>(end - at, 1));
        // 3.50 and 3.5 are one number.
        const std::size_t kept = number && contains(word, ".") ? word.find_last_not_of('0') + 1 : word.size();
        if (end > at || static_cast<unsigned char>(word[0]) >= 0x80)
            ++counts[word.substr(0, word[kept - 1] == '.' ? kept - 1 : kept)];
        at += word.size();
    }
    return counts;
}

// How many times the prompt could have held the unit. Keys and constants stand there once at most, so it is enough
// that one of the unit's quoted or bare parts does.
std::size_t repeats_supported(const std::string& unit, const std::string& prompt) {
    const WordCounts stated = words_in(prompt);
    // The unit may begin in the middle of a word or string.
    const std::size_t start = std::min(unit.find_first_of(contains(unit, "\"") ? "\"" : " ,\n"), unit.size());
    const std::string turned = unit.substr(start) + unit.substr(0, start);
    std::size_t most = 0;
    for (const std::string_view part : split(turned, '"')) {
        std::optional<std::size_t> least;
        for (const auto& [word, count] : words_in(part)) {
            const auto found = stated.find(word);
            const std::size_t times = found == stated.end() ? 0 : found->second / count;
            least = std::min(least.value_or(times), times);
        }
        most = std::max(most, least.value_or(0));
    }
    return most;
}

// Whether going on with the unit leads to a way out that the constraint does not offer now.
bool is_demanded(const Matcher& here, TokenSpan unit, std::size_t room) {
    const auto step = [&](Matcher& matcher, std::size_t index) {
        const TokenSpan next = unit.subspan(index % unit.size(), 1);
        if (!matcher.accepts(next)) return false;
        matcher.advance(next[0]);
        return true;
    };
    Matcher ahead = here;
    std::vector<TokenMask> now;
    std::size_t reach = 0;
    for (; reach < std::min(room, longest_lookahead); ++reach) {
        if (reach < unit.size()) now.push_back(ahead.mask());
        if (!step(ahead, reach)) break;
    }
    if (reach < unit.size()) return true;  // it ends before it comes again

    ahead = here;
    for (std::size_t index = 0; index <= reach; step(ahead, index++)) {
        if (index + unit.size() < reach) continue;
        TokenMask later = ahead.mask();
        const auto offered = [](auto later_word, auto word) { return (later_word & ~word) == 0; };
        if (!std::ranges::equal(later.words(), now[index % unit.size()].words(), offered)) return true;
    }
    return false;
}

}  // namespace

bool LoopDetector::is_looping(TokenSpan prompt, TokenSpan generated, std::size_t room, Guide& guide,
                              const Vocabulary& vocabulary) {
    if (generated.size() < std::max(next_check_, shortest_loop)) return false;
    next_check_ = generated.size() + check_every;
    const std::optional<Run> run = repeating_end(generated);
    if (!run) return false;

    const std::size_t allowed = spare_repeats + repeats_supported(lower_case(vocabulary.decode(run->unit)),
                                                                  lower_case(vocabulary.decode(prompt)));
    const std::optional<Matcher> matcher = run->repeats >= allowed ? guide.matcher() : std::nullopt;
    if (run->repeats >= allowed && !(matcher && is_demanded(*matcher, run->unit, room))) return true;
    // Both questions are slow beside a token.
    next_check_ = generated.size() + shortest_loop / 2;
    return false;
}

}  // namespace surefoot
