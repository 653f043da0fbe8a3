#include "extract/clean_text.h"

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "base/utf8.h"
#include "extract/glue.h"

namespace surefoot::extract {

CleanText::CleanText(std::string_view original) {
    std::size_t length = 0;   // of text_, in code points
    std::size_t dropped = 0;  // code points
    std::size_t last = 0;     // where the last character of text_ starts
    const auto drop = [&](std::size_t count, std::size_t first_end) {
        dropped += count;
        begins_.push_back({length, dropped});
        ends_.push_back({first_end, dropped});
    };
    text_.reserve(original.size());
    for (std::size_t at = 0, size = 1; at < original.size(); at += size) {
        for (size = 1; at + size < original.size() && continues_character(original[at + size]);) ++size;
        std::string_view character = original.substr(at, size);
        if (character == "\u00A0" || character == "\u202F") character = " ";
        if (character == "\n") {
            const std::size_t count = text_.size() - (text_.find_last_not_of(" \t\r") + 1);
            text_.resize(text_.size() - count);
            length -= count;
            if (count > 0) drop(count, length + 1);
        } else if (character.size() > 1) {
            const std::string pair = text_.substr(last).append(character);
            if (const char32_t composed = surefoot_compose(pair.data(), pair.size()); composed != 0) {
                text_.resize(last);
                append_utf8(text_, composed);
                drop(1, length);
                continue;
            }
        }
        last = text_.size();
        text_ += character;
        ++length;
    }
}

Span CleanText::in_original(const Span& span) const {
    const auto shifted = [](const std::vector<Shift>& shifts, std::size_t place) {
        return place + std::prev(std::ranges::upper_bound(shifts, place, {}, &Shift::from))->by;
    };
    return {shifted(begins_, span.begin), shifted(ends_, span.end)};
}

}  // namespace surefoot::extract
