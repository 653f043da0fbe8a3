// Writes a regex as the body of a Lark terminal, which knows no anchors and no lookarounds.
#pragma once

#include <string>
#include <string_view>

#include "constraint/regex/regex.h"

namespace surefoot {

struct Terminal {
    std::string lark;
    // Empty if the terminal matches exactly what the regex does. Otherwise it matches more, for lack of this.
    std::string_view lacks;
    // No match has a length, in characters, outside these.
    Repetition length;
    // False if it may match nothing at all, or be hard to compile.
    bool simple = true;
    bool matches_everything = false;
};

// The texts that the regex matches from end to end.
Terminal whole_text_terminal(const RegexNode& regex);

// The JSON strings, quotes included, in which the regex finds a match.
Terminal json_string_terminal(const RegexNode& regex);

}  // namespace surefoot
