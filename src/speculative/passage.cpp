#include "speculative/passage.h"

#include <algorithm>

#include "base/text.h"

namespace surefoot {
namespace {

constexpr std::size_t most_tokens = 4096;
// Fewer tokens than this between two control tokens are a role's name, not a message.
constexpr std::size_t shortest_message = 5;
constexpr std::size_t shortest_tail = 3;  // bytes at the end of a value that say where it is being copied from
constexpr std::size_t longest_link = 3;   // letters in a word such as "is", "of" or "von"

bool is_word_byte(char byte) { return is_letter(byte) || is_digit(byte); }

// "homeCity" and "home_city" both give "home city".
std::string words_of(std::string_view key) {
    std::string words;
    for (std::size_t i = 0; i < key.size(); ++i) {
        if (i > 0 && is_upper(key[i]) && is_word_byte(key[i - 1]) && !is_upper(key[i - 1])) words += ' ';
        words += is_word_byte(key[i]) ? key[i] : ' ';
    }
    return lower_case(trim(words));
}

}  // namespace

bool is_letter(char byte) {
    return is_upper(byte) || (byte >= 'a' && byte <= 'z') || static_cast<unsigned char>(byte) >= 0x80;
}

Passage::Passage(const Vocabulary& vocabulary, TokenSpan prompt) {
    std::size_t run = 0;
    std::size_t run_begin = 0;
    std::size_t message_end = 0;
    for (const Token token : prompt.last(std::min(prompt.size(), most_tokens))) {
        const bool control = vocabulary.is_control(token);
        for (const char byte : control ? "\n" : std::string_view(vocabulary.piece(token))) {
            const bool blank = contains(blanks, {&byte, 1});
            if (!blank || text_.empty() || !contains(blanks, text().substr(text_.size() - 1)))
                text_ += blank ? ' ' : byte;
            if (byte == '\n') text_.back() = '\n';
        }
        run = control ? 0 : run + 1;
        if (control) run_begin = text_.size();
        if (run >= shortest_message) {
            begin_ = run_begin;
            message_end = text_.size();
        }
    }
    text_.resize(message_end);
    lower_ = lower_case(text_);
    std::ranges::replace(lower_, '\n', ' ');
}

bool Passage::starts_word(std::size_t at) const {
    return at == 0 || !is_word_byte(text_[at - 1]) || !is_word_byte(text_[at]);
}

std::optional<std::size_t> Passage::find_word(std::string_view lower, std::size_t from) const {
    for (std::size_t at = lower_.find(lower, from); at != std::string::npos; at = lower_.find(lower, at + 1)) {
        if (starts_word(at)) return at;
    }
    return std::nullopt;
}

std::optional<std::size_t> Passage::find_value(std::string_view value, std::size_t cursor) const {
    if (value.empty()) return std::nullopt;
    const std::string lower = lower_case(value);
    for (const std::size_t from : {cursor, begin_, std::size_t{0}}) {
        const auto first = find_word(lower, from);
        if (!first) continue;
        // A nearby place with the same case is the better one.
        auto at = first;
        for (int tries = 0; at && tries < 8; ++tries, at = find_word(lower, *at + 1)) {
            if (text_.compare(*at, value.size(), value) == 0) return at;
        }
        return first;
    }
    return std::nullopt;
}

std::optional<std::size_t> Passage::find_end(std::string_view value, std::size_t cursor) const {
    if (const auto at = find_value(value, cursor)) return *at + value.size();
    // Models put a comma where a line ended, so the last one is left out, and then what stands further back.
    std::string joined(value);
    const std::size_t comma = joined.rfind(',');
    if (comma != std::string::npos) joined.erase(comma, 1);
    for (const std::size_t gap : {joined.rfind(", "), joined.rfind(' ')}) {
        const std::string tail = joined.substr(gap == std::string::npos ? 0 : joined.find(' ', gap) + 1);
        const auto at = tail.size() >= shortest_tail ? find_value(tail, cursor) : std::nullopt;
        if (at) return *at + tail.size();
    }
    return std::nullopt;
}

// Skips what links a label to its value.
std::optional<std::size_t> Passage::after_link(std::size_t at) const {
    if (at >= text_.size() || is_word_byte(text_[at])) return std::nullopt;
    const auto skip_marks = [&] { at = std::min(lower_.find_first_not_of(" :=\"'*$#", at), text_.size()); };
    skip_marks();
    const std::size_t end = text_.find_first_not_of("abcdefghijklmnopqrstuvwxyz", at);
    if (end != std::string::npos && end - at <= longest_link && text_[end] == ' ') at = end;
    skip_marks();
    if (at == text_.size() || contains(".,;?!\n{[", text().substr(at, 1))) return std::nullopt;
    return at;
}

std::optional<std::size_t> Passage::find_labelled(std::string_view key, std::size_t cursor) const {
    const std::string words = words_of(key);
    if (words.empty()) return std::nullopt;
    for (const std::string& label : {words, lower_case(key), words.substr(words.rfind(' ') + 1)}) {
        for (const std::size_t from : {cursor, begin_}) {
            auto at = find_word(label, from);
            for (int tries = 0; at && tries < 4; ++tries, at = find_word(label, *at + 1)) {
                if (const auto value = after_link(*at + label.size())) return value;
            }
        }
    }
    return std::nullopt;
}

std::optional<std::size_t> Passage::next_number(std::size_t cursor) const {
    for (std::size_t at = cursor; at < text_.size(); ++at) {
        if (is_digit(text_[at]) && starts_word(at)) return at;
    }
    return std::nullopt;
}

std::optional<std::size_t> Passage::next_name(std::size_t cursor) const {
    for (std::size_t at = std::max<std::size_t>(cursor, 2); at < text_.size(); ++at) {
        const bool quoted = (text_[at - 1] == '\'' || text_[at - 1] == '"') && text_[at - 2] == ' ';
        const bool mid_sentence = text_[at - 1] == ' ' && (is_word_byte(text_[at - 2]) || text_[at - 2] == ',');
        const bool pronoun = text_[at] == 'I' && at + 1 < text_.size() && !is_letter(text_[at + 1]);
        if (quoted || (mid_sentence && is_upper(text_[at]) && !pronoun)) return at;
    }
    return std::nullopt;
}

std::optional<std::size_t> Passage::next_line(std::size_t cursor) const {
    const std::size_t end = text_.find('\n', cursor);
    return end < text_.size() - 1 ? std::optional(end + 1) : std::nullopt;
}

}  // namespace surefoot
