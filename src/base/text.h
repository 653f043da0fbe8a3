// Small operations on text.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace surefoot {

inline constexpr std::string_view blanks = " \t\r\n";

constexpr std::string_view trim_left(std::string_view text) {
    return text.substr(std::min(text.find_first_not_of(blanks), text.size()));
}

constexpr std::string_view trim_right(std::string_view text) {
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

constexpr std::string_view trim(std::string_view text) { return trim_left(trim_right(text)); }

constexpr bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

// One piece more than there are separators, empty ones included. They point into `text`.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    for (std::size_t at = 0, end = 0; end != std::string_view::npos; at = end + 1) {
        end = text.find(separator, at);
        pieces.push_back(text.substr(at, end - at));
    }
    return pieces;
}

constexpr bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
constexpr bool is_upper(char byte) { return byte >= 'A' && byte <= 'Z'; }

// Changes ASCII letters only.
inline std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& byte : lower) byte = is_upper(byte) ? static_cast<char>(byte - 'A' + 'a') : byte;
    return lower;
}

// Whether a byte of UTF-8 is not the first of its character.
constexpr bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80; }

constexpr std::size_t characters_in(std::string_view text) {
    return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_character));
}

// The text without the longest ending that more text could turn into `marker`.
constexpr std::string_view before_partial(std::string_view text, std::string_view marker) {
    for (std::size_t size = std::min(text.size(), marker.empty() ? 0 : marker.size() - 1); size > 0; --size) {
        if (text.ends_with(marker.substr(0, size))) return text.substr(0, text.size() - size);
    }
    return text;
}

}  // namespace surefoot
