// The reading steps that the regex and GBNF parsers share.
#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <string_view>

#include "base/error.h"

namespace surefoot {

inline constexpr std::size_t unbounded = std::numeric_limits<std::size_t>::max();

struct Repetition {
    std::size_t min = 0;
    std::size_t max = unbounded;

    // As regexes and Lark write it: *, + or {m,n}.
    std::string suffix() const;
    bool operator==(const Repetition&) const = default;
};

class Cursor {
protected:
    // `what` names the text in errors. Throws InvalidConstraint unless the text is UTF-8.
    Cursor(std::string_view source, std::string_view what);

    bool done() const { return at >= text.size(); }
    char peek(std::size_t ahead = 0) const { return at + ahead < text.size() ? text[at + ahead] : '\0'; }
    bool take(std::string_view expected);
    char32_t take_character();
    // Exactly that many hexadecimal digits.
    std::optional<char32_t> take_hex(std::size_t digits);
    std::optional<std::size_t> take_number();
    // *, +, ?, {m}, {m,}, {,n} or {m,n}. `ignored` may stand inside the braces.
    std::optional<Repetition> take_repetition(std::string_view ignored);

    [[noreturn]] void fail(std::string_view reason, ErrorCode code = ErrorCode::InvalidConstraint) const;

    std::string_view text;
    std::size_t at = 0;

private:
    std::string_view what_;
};

}  // namespace surefoot
