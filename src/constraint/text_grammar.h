// The grammar of a text that stands inside a larger one, as a tool's input does inside a call. It needs no model.
//
// llguidance's lexer would run past the text's end, and would take the backslash of an escape for part of the lexeme
// before it. So the grammar is read character by character, respelled, and only then cut into lexemes that are safe.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "constraint/gbnf/gbnf.h"

namespace surefoot {

// Immutable.
class TextGrammar {
public:
    enum class Spelling : std::uint8_t {
        Escaped,  // as between the quotes of a JSON string
        Bare,
        BareToFirstEnd,  // where the grammar has no recursion, the first place at which all can end is the end
    };

    // Both throw InvalidConstraint, Unsupported or TooLarge.
    static TextGrammar of_lark(std::string_view grammar);
    static TextGrammar of_regex(std::string_view regex);

    // A self-contained Lark expression for the text between two fixed ones, which are never escaped.
    std::string lark(std::string_view before, Spelling spelling, std::string_view after) const;
    bool matches(std::string_view text) const;

private:
    explicit TextGrammar(Expressions grammar);

    Expressions grammar_;
    std::string alone_;  // as a whole Lark grammar
};

}  // namespace surefoot
