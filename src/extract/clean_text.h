// A document as the model sees it. Differences that no reader can see would change the answer, so blanks at the end of
// a line go, a no-break space becomes a space, and an accent is composed with its letter.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "constraint/source_text.h"

namespace surefoot::extract {

class CleanText {
public:
    // `original` is valid UTF-8.
    explicit CleanText(std::string_view original);

    const std::string& text() const { return text_; }

    // Where a span of the clean text that is not empty stands in the original.
    Span in_original(const Span& span) const;

private:
    // From this code point of the clean text on, the original is so many further.
    struct Shift {
        std::size_t from;
        std::size_t by;
    };

    std::string text_;
    std::vector<Shift> begins_{{0, 0}};
    std::vector<Shift> ends_{{0, 0}};  // an end takes in the accents that follow it, but not the blanks
};

}  // namespace surefoot::extract
