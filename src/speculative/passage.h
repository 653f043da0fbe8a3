// The text that an answer draws its values from: the end of the prompt, with the newest message first in line.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "model/vocabulary.h"

namespace surefoot {

// Every byte of a non-ASCII character counts as a letter.
bool is_letter(char byte);

// A run of white space is one line end or one space, and a search takes either for a space.
// Each search starts at a cursor, since values are usually copied in the order in which they stand.
class Passage {
public:
    // Keeps a bounded part of the prompt, so that no search slows down as prompts grow.
    Passage(const Vocabulary& vocabulary, TokenSpan prompt);

    std::string_view text() const { return text_; }
    // The newest message.
    std::size_t begin() const { return begin_; }
    std::size_t end() const { return text_.size(); }
    std::string_view lower_message() const { return std::string_view(lower_).substr(begin_); }

    // Where a word begins with `value`, ignoring case: after the cursor, or else in the message, or else anywhere.
    std::optional<std::size_t> find_value(std::string_view value, std::size_t cursor) const;
    // Where the text goes on after the end of `value`, which may have been put together from several lines.
    std::optional<std::size_t> find_end(std::string_view value, std::size_t cursor) const;
    // Where the value stands that follows the words of a JSON key, as "Oslo" in "City: Oslo" or "the city of Oslo".
    std::optional<std::size_t> find_labelled(std::string_view key, std::size_t cursor) const;
    // The next word after the cursor that starts with a digit, or that looks like a name or a quotation.
    std::optional<std::size_t> next_number(std::size_t cursor) const;
    std::optional<std::size_t> next_name(std::size_t cursor) const;
    // The first line that starts after the cursor.
    std::optional<std::size_t> next_line(std::size_t cursor) const;

private:
    bool starts_word(std::size_t at) const;
    std::optional<std::size_t> find_word(std::string_view lower, std::size_t from) const;
    std::optional<std::size_t> after_link(std::size_t at) const;

    std::string text_;
    std::string lower_;
    std::size_t begin_ = 0;
};

}  // namespace surefoot
