// What search_files looks for in a line. Models write plain text and regexes without saying which, so both match.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "constraint/validator.h"

namespace surefoot::agent {

class LinePattern {
public:
    // The regex sees only this much of a line, which bounds its time.
    static constexpr std::size_t regex_line_bytes = 16384;

    explicit LinePattern(std::string pattern);

    // The offset of the plain text in the line, or zero if only the regex matches.
    std::optional<std::size_t> find(std::string_view line) const;

    bool is_regex() const { return regex_.has_value(); }
    // Why the pattern counts only as plain text, though it has a regex's signs. Empty otherwise.
    const std::string& fault() const { return fault_; }

private:
    std::string text_;
    std::optional<Validator> regex_;  // a schema's `pattern` is the regex search that surefoot already has
    std::string fault_;
};

}  // namespace surefoot::agent
