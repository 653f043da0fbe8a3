// Reads a regex in ECMA or Python spelling. \d and \w are ASCII; \s and the dot are as in ECMA.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "constraint/regex/char_set.h"
#include "constraint/regex/cursor.h"

namespace surefoot {

struct RegexNode {
    enum class Kind : std::uint8_t {
        Sequence,
        Choice,
        Repeat,
        Characters,
        Start,
        End,
        Ahead,     // (?=
        NotAhead,  // (?!
        Beyond,    // no mask can enforce it; its one part matches at least as much
    };

    Kind kind = Kind::Sequence;
    std::vector<RegexNode> parts;
    CharSet characters;
    Repetition repetition;
    std::string_view construct;  // for Beyond, such as "a backreference"

    static RegexNode any_text();
};

struct Regex {
    RegexNode root;
    std::string standard;  // the source with each loose or Python spelling replaced by one that the validator reads
};

// Throws InvalidConstraint with the column, or TooLarge.
Regex parse_regex(std::string_view source);

}  // namespace surefoot
