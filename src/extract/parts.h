// Cuts a text that is too long into overlapping parts, where its paragraphs, lines or sentences end.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace surefoot::extract {

struct PartBounds {
    std::size_t end = 0;   // of the part, in bytes
    std::size_t next = 0;  // where the next part starts: above zero, and at most `end`
};

using TokenCounter = std::function<std::size_t(std::string_view text)>;

// The first part of a text that is not empty. It has at most `budget` tokens, or else one character. It is the whole
// text if that fits; otherwise the next part repeats a sixth to a third of it.
PartBounds first_part(std::string_view text, std::size_t budget, const TokenCounter& count);

}  // namespace surefoot::extract
