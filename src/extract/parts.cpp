#include "extract/parts.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace surefoot::extract {
namespace {

// More than any text averages, so that no more than this is tokenized for one part.
constexpr std::size_t bytes_per_token = 16;

constexpr auto breaks_by_rank = std::to_array<std::string_view>({"\f", "\n\n", "\n", ". ", "。", ", ", " "});

// The start of the character at `at`, but at least the end of the first.
std::size_t whole_characters(std::string_view text, std::size_t at) {
    while (at > 0 && at < text.size() && continues_character(text[at])) --at;
    if (at > 0) return at;
    for (at = 1; at < text.size() && continues_character(text[at]);) ++at;
    return at;
}

// The latest of the best places to cut between `least` and `most`.
std::size_t break_between(std::string_view text, std::size_t least, std::size_t most) {
    const std::string_view range = text.substr(least, most - least);
    for (const std::string_view mark : breaks_by_rank) {
        if (const std::size_t at = range.rfind(mark); at != std::string_view::npos) return least + at + mark.size();
    }
    return whole_characters(text, most);
}

}  // namespace

PartBounds first_part(std::string_view text, std::size_t budget, const TokenCounter& count) {
    const std::size_t shortest = whole_characters(text, 0);
    std::size_t end = whole_characters(text, std::min(text.size(), budget * bytes_per_token));
    while (end > shortest) {
        if (end < text.size()) end = break_between(text, end - end / 8, end);
        const std::size_t tokens = count(text.substr(0, end));
        if (tokens <= budget) break;
        end = whole_characters(text, end * budget / tokens);
    }
    if (end == text.size()) return {end, end};
    return {end, break_between(text, end - end / 3, end - end / 6)};
}

}  // namespace surefoot::extract
