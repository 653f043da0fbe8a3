#include "constraint/grammar_size.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include <fmt/core.h>

#include "base/error.h"
#include "constraint/limits.h"

namespace surefoot {
namespace {

bool is_lark_name_byte(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '-';
}

// The length of the name, string, regex or comment at the start of the text, or else 1.
std::size_t lark_word_size(std::string_view text) {
    if (text[0] == '#' || text.starts_with("//")) return std::min(text.find('\n'), text.size());
    std::size_t size = 1;
    if (text[0] == '"' || text[0] == '/') {
        while (size < text.size() && text[size] != text[0] && text[size] != '\n') size += text[size] == '\\' ? 2 : 1;
        return std::min(size + 1, text.size());
    }
    while (is_lark_name_byte(text[0]) && size < text.size() && is_lark_name_byte(text[size])) ++size;
    return size;
}

// What llguidance cannot simplify away: the rules that choose, and the different lexemes and repetitions in rules.
void count_symbols(std::string_view lark) {
    std::unordered_set<std::string_view> parts;
    std::size_t choosing = 0;
    bool in_rule = false;
    bool chooses = false;
    bool line_start = true;
    for (std::size_t size = 0; !lark.empty(); lark.remove_prefix(size)) {
        size = lark_word_size(lark);
        const char first = lark[0];
        if (first == '\n') line_start = true;
        if (first == '\n' || first == ' ' || first == '\t' || first == '#' || lark.starts_with("//")) continue;
        if (line_start && (first == '?' || first == '!')) continue;
        const char letter = lark[first == '_' && size > 1 ? 1 : 0];
        if (std::exchange(line_start, false) && first != '|') {
            in_rule = letter >= 'a' && letter <= 'z';
            chooses = false;
        } else if (in_rule) {
            const bool repeated = size > 1 && lark.substr(size, 1).find_first_of("?*+") == 0;
            if (repeated) parts.insert(lark.substr(0, size + 1));
            if (first == '"' || first == '/' || (letter >= 'A' && letter <= 'Z')) parts.insert(lark.substr(0, size));
            if (first == '|' && !std::exchange(chooses, true)) ++choosing;
            require_grammar_symbols(parts.size() + choosing);
        }
    }
}

}  // namespace

void require_grammar_bytes(std::size_t bytes) {
    if (bytes <= limits::grammar_bytes) return;
    throw Error(ErrorCode::TooLarge, fmt::format("the grammar is larger than {} MiB", limits::grammar_bytes >> 20));
}

void require_grammar_symbols(std::size_t symbols) {
    if (symbols <= limits::grammar_symbols) return;
    throw Error(ErrorCode::TooLarge, fmt::format("the grammar needs more than {} symbols: split the schema or grammar",
                                                 limits::grammar_symbols));
}

std::size_t require_compilable(std::string_view lark) {
    require_grammar_bytes(lark.size());
    const auto rules =
        static_cast<std::size_t>(std::ranges::count_if(lark, [](char c) { return c == '\n' || c == '('; }));
    if (rules > limits::grammar_rules) {
        throw Error(ErrorCode::TooLarge,
                    fmt::format("the grammar has more than {} rules and groups", limits::grammar_rules));
    }
    if (lark.size() > limits::grammar_symbols) count_symbols(lark);
    return rules;
}

}  // namespace surefoot
