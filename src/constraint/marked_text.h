// Text in which a marker's token differs from the same bytes spelled out.
//
// The marked form of a text has the same length and the same bytes, except that the first byte of each marker is one
// that UTF-8 never uses. So searching marked text for a marked phrase compares tokens, at the offsets of the text.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "base/token.h"
#include "model/vocabulary.h"

namespace surefoot {

inline constexpr char marker_byte = '\xFF';

// Fixed text of a format, in which every spelling of a marker stands for its token.
class FixedText {
public:
    FixedText() = default;
    FixedText(std::string_view text, const Vocabulary& vocabulary);

    const std::string& text() const { return text_; }
    const std::string& marked() const { return marked_; }
    bool has(Token marker) const { return std::ranges::count(markers_, marker) > 0; }
    bool has_marker() const { return !markers_.empty(); }

    // The length of a marked text without the ending that may be the start of this phrase. Once the text is `finished`,
    // such an ending is left out only if it holds a marker.
    std::size_t settled(std::string_view marked, bool finished) const;

private:
    std::string text_;
    std::string marked_;
    Tokens markers_;
};

// An answer, or its beginning, and the tokens that spell it. They may run on past the text, or stop short of its end.
struct AnswerView {
    std::string_view text;
    TokenSpan tokens;

    operator std::string_view() const { return text; }  // NOLINT(google-explicit-constructor): most judges need no more
};

// What a model wrote, in which the control tokens are the markers.
struct MarkedText {
    explicit MarkedText(std::string_view plain) : text(plain), marked(plain) {}
    MarkedText(const AnswerView& answer, const Vocabulary& vocabulary);

    std::string_view text;
    std::string marked;
};

}  // namespace surefoot
