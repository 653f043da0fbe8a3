#include "base/utf8.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/text.h"

namespace surefoot {
namespace {

constexpr std::string_view replacement = "\xEF\xBF\xBD";

struct Character {
    std::size_t length;  // bytes that belong to it, at least one
    bool valid;
    bool cut_short;  // invalid only because the input ended
};

Character first_character(std::string_view bytes) {
    const auto lead = static_cast<unsigned char>(bytes[0]);
    if (lead < 0x80) return {1, true, false};
    if (lead < 0xC2 || lead > 0xF4) return {1, false, false};
    const std::size_t length = std::size_t{2} + (lead >= 0xE0 ? 1 : 0) + (lead >= 0xF0 ? 1 : 0);
    // The second byte's range excludes overlong forms, surrogates and values past U+10FFFF.
    unsigned low = 0x80;
    unsigned high = 0xBF;
    if (lead == 0xE0) low = 0xA0;
    if (lead == 0xF0) low = 0x90;
    if (lead == 0xED) high = 0x9F;
    if (lead == 0xF4) high = 0x8F;
    for (std::size_t i = 1; i < length; ++i) {
        if (i == bytes.size()) return {i, false, true};
        const auto byte = static_cast<unsigned char>(bytes[i]);
        if (byte < low || byte > high) return {i, false, false};
        low = 0x80;
        high = 0xBF;
    }
    return {length, true, false};
}

}  // namespace

std::size_t valid_utf8_prefix(std::string_view bytes) {
    std::size_t at = 0;
    while (at < bytes.size()) {
        const Character character = first_character(bytes.substr(at));
        if (!character.valid) break;
        at += character.length;
    }
    return at;
}

std::string to_valid_utf8(std::string_view bytes) {
    Utf8Stream stream;
    const std::string text = stream.push(bytes);
    return text + stream.finish();
}

void append_utf8(std::string& out, char32_t code_point) {
    if (code_point < 0x80) {
        out += static_cast<char>(code_point);
        return;
    }
    const int trailing = 1 + (code_point >= 0x800 ? 1 : 0) + (code_point >= 0x10000 ? 1 : 0);
    out += static_cast<char>((0xFF80U >> trailing) | (code_point >> (6 * trailing)));
    for (int i = trailing - 1; i >= 0; --i) out += static_cast<char>(0x80U | ((code_point >> (6 * i)) & 0x3FU));
}

std::string line_and_column(std::string_view text, std::size_t offset) {
    const std::string_view before = text.substr(0, offset);
    const std::string_view line = before.substr(before.rfind('\n') + 1);
    return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1, characters_in(line) + 1);
}

std::string Utf8Stream::push(std::string_view bytes) {
    const std::string input = std::exchange(pending_, {}).append(bytes);
    std::string out;
    for (std::string_view rest = input; !rest.empty();) {
        const Character character = first_character(rest);
        if (character.cut_short) {
            pending_ = rest;
            break;
        }
        out += character.valid ? rest.substr(0, character.length) : replacement;
        rest.remove_prefix(character.length);
    }
    return out;
}

std::string Utf8Stream::finish() { return std::string(std::exchange(pending_, {}).empty() ? "" : replacement); }

}  // namespace surefoot
