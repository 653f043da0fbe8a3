// Follows an answer in JSON while it grows: whether it repeats a key, and how much of it could be closed as it stands.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "base/json_scanner.h"

namespace surefoot {

class JsonAnswer {
public:
    // Bytes of the answer.
    struct Range {
        std::size_t begin = 0;
        std::size_t end = 0;
    };

    struct News {
        std::optional<Range> repeated_key;
        std::optional<Range> value;  // the first string or scalar that ended
    };

    // `text` extends that of the last call.
    News follow(std::string_view text);

    // Whether a member's value comes next.
    bool wants_member_value() const;
    // Whether the answer stands in a string or scalar value, or before one.
    bool within_value() const;

    // The longest prefix that closed() keeps. It leaves out an unfinished key, number, escape or character.
    std::size_t closable() const { return closable_; }
    // That prefix of the text, with the quote and the brackets that make it parse.
    std::string closed(std::string_view text) const;

private:
    JsonScanner scanner_;
    std::size_t followed_ = 0;
    std::size_t begun_ = 0;  // the last key or value
    bool after_key_ = false;
    std::vector<std::unordered_set<std::string>> keys_;  // of each open object or array
    std::size_t closable_ = 0;
    bool closable_in_string_ = false;
};

}  // namespace surefoot
