#include "constraint/regex/cursor.h"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "base/utf8.h"
#include "constraint/limits.h"
#include "constraint/regex/char_set.h"

namespace surefoot {

std::string Repetition::suffix() const {
    if (max != unbounded) return min == 0 && max == 1 ? "?" : fmt::format("{{{},{}}}", min, max);
    if (min > 1) return fmt::format("{{{},}}", min);
    return min == 0 ? "*" : "+";
}

Cursor::Cursor(std::string_view source, std::string_view what) : text(source), what_(what) {
    at = valid_utf8_prefix(text);
    if (!done()) fail("it is not UTF-8");
    at = 0;
}

bool Cursor::take(std::string_view expected) {
    if (!text.substr(at).starts_with(expected)) return false;
    at += expected.size();
    return true;
}

char32_t Cursor::take_character() {
    if (done()) fail("it ends too early");
    return next_character(text, at);
}

std::optional<char32_t> Cursor::take_hex(std::size_t digits) {
    const std::string_view part = text.substr(at, digits);
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), value, 16);
    if (error != std::errc{} || end != part.data() + digits) return std::nullopt;
    if (value > last_character) fail("there is no such character");
    at += digits;
    return value;
}

std::optional<std::size_t> Cursor::take_number() {
    std::size_t value = unbounded - 1;  // stays if the number overflows
    const char* end = std::from_chars(text.data() + at, text.data() + text.size(), value).ptr;
    if (end == text.data() + at) return std::nullopt;
    at = static_cast<std::size_t>(end - text.data());
    return std::min(value, unbounded - 1);
}

std::optional<Repetition> Cursor::take_repetition(std::string_view ignored) {
    if (take("*")) return Repetition{0, unbounded};
    if (take("+")) return Repetition{1, unbounded};
    if (take("?")) return Repetition{0, 1};
    const std::size_t start = at;
    if (!take("{")) return std::nullopt;
    const auto skip = [&] { at = std::min(text.find_first_not_of(ignored, at), text.size()); };
    const auto number = [&] {
        skip();
        const auto value = take_number();
        skip();
        return value;
    };
    const auto min = number();
    const auto max = take(",") ? number() : min;
    if ((!min && !max) || !take("}")) {
        at = start;
        return std::nullopt;
    }
    if (std::max(min, max) > limits::regex_repeat) {
        fail(fmt::format("a repetition count is above {}", limits::regex_repeat), ErrorCode::TooLarge);
    }
    if (max && min > max) fail("a repetition's minimum is above its maximum");
    return Repetition{min.value_or(0), max.value_or(unbounded)};
}

void Cursor::fail(std::string_view reason, ErrorCode code) const {
    throw Error(code, fmt::format("cannot read {}, at {}: {}", what_, line_and_column(text, at), reason));
}

}  // namespace surefoot
