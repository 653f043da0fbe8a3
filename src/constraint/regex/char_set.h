// A set of Unicode characters, and its spelling in a regex.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace surefoot {

inline constexpr char32_t last_character = 0x10FFFF;

struct CharSet {
    using Range = std::pair<char32_t, char32_t>;  // both ends included

    std::vector<Range> ranges;            // sorted and apart, without surrogates
    std::vector<std::string> properties;  // such as \p{L}, as written
    bool negated = false;
    bool ignore_case = false;

    static CharSet of(char32_t first, char32_t last);
    static CharSet of(char32_t character) { return of(character, character); }
    static CharSet everything() { return of(0, last_character); }

    void add(char32_t first, char32_t last);
    // Adds the characters in `other`'s ranges or, if it is negated, those outside them.
    void add(const CharSet& other);

    // Exact for a set without properties or case folding, and for the characters that JSON escapes.
    bool has(char32_t character) const;

    // A regex for one of the characters. ECMA and Rust read it alike, and it may stand between Lark's slashes.
    std::string regex() const;
    // A regex for one of them inside a JSON string. Each has one spelling there: escaped only if it must be.
    std::string json_regex() const;
};

// Reads the character at `at` in valid UTF-8, and moves past it.
char32_t next_character(std::string_view text, std::size_t& at);

}  // namespace surefoot
