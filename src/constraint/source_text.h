// The text that an answer is drawn from: what the user wrote. It gives the passages that a quoted string may be, the
// years that a date may have, and the place where a value stands. Safe to share between threads.
//
// A run of white space counts as one space, so a passage may cross a line end.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"

namespace surefoot {

// Unicode code points of one of the texts. The end is exclusive.
struct Span {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::optional<std::size_t> earlier_text;  // its index, unless it is the last

    bool operator==(const Span&) const = default;
};

class SourceText {
public:
    // One valid UTF-8 text for each of the user's messages.
    explicit SourceText(std::vector<std::string> texts);
    SourceText(const SourceText&) = delete;
    SourceText& operator=(const SourceText&) = delete;
    ~SourceText();

    // The body of a Lark terminal for the inside of a JSON string that is a passage, or empty. A passage neither
    // begins nor ends inside a word or a run of digits, or with a space.
    std::string passages() const;

    // The years that a date may have, where the text writes one that does not begin with its year: a model that copies
    // "03.02.2026" into a date would make the year 0302. Empty for any year.
    std::vector<int> years() const;

    // Where a string, or a number in any usual spelling, stands. Of several places it takes the nearest after the words
    // of `key`, or else the first.
    std::optional<Span> locate(const Json& value, std::string_view key, bool ignore_case) const;

private:
    struct Chunked;
    const Chunked& chunked() const;

    std::vector<std::string> texts_;
    // Made on first use, since most requests ask nothing of the text.
    mutable std::once_flag once_;
    mutable std::unique_ptr<const Chunked> chunked_;
};

}  // namespace surefoot
