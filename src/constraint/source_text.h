// The messages that an answer is drawn from. It gives the passages that a quoted string may be, the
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

// Unicode code points of one message. The end is exclusive.
struct Span {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::optional<std::size_t> message;  // its index, unless it is the last that can be quoted

    bool operator==(const Span&) const = default;
};

class SourceText {
public:
    struct Message {
        std::string text;      // valid UTF-8
        bool quotable = true;  // passages and spans come from it; instructions and the model's own words are not
    };

    explicit SourceText(std::vector<Message> messages);
    SourceText(const SourceText&) = delete;
    SourceText& operator=(const SourceText&) = delete;
    ~SourceText();

    // The body of a Lark terminal for the inside of a JSON string that is a passage, or empty. A passage neither
    // begins nor ends inside a word, a number or a date, or with a space.
    std::string passages() const;

    // The years that a date may have, where the text writes one that does not begin with its year: a model that copies
    // "03.02.2026" into a date would make the year 0302. Empty for any year.
    std::vector<int> years() const;

    // Where a string, or a number in any usual spelling, stands. Of several places it takes the nearest after the words
    // of `key`, or else the first. With `from`, the first that starts there or later comes before those.
    std::optional<Span> locate(const Json& value, std::string_view key, bool ignore_case,
                               std::optional<std::size_t> from = {}) const;
    // Whether it stands in any message, in either case.
    bool mentions(const Json& value) const;
    // Whether each of its longer words begins as some word in the messages does: "riverside" for "by the river".
    bool alludes_to(std::string_view value) const;

    // Of the last message that can be quoted: its characters, and the names and numbers inside its sentences that
    // `lower` does not hold.
    std::size_t length() const;
    std::size_t names_outside(std::string_view lower) const;

private:
    struct Chunked;
    const Chunked& chunked() const;
    std::optional<std::size_t> last_quotable() const;

    std::vector<Message> messages_;
    // Made on first use, since most requests ask nothing of the text.
    mutable std::once_flag once_;
    mutable std::unique_ptr<const Chunked> chunked_;
};

}  // namespace surefoot
