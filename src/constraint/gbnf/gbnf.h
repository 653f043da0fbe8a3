// GBNF, llama.cpp's grammar format, read into a graph of expressions and written as Lark. So is a tool's grammar.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "constraint/regex/char_set.h"
#include "constraint/regex/cursor.h"

namespace surefoot {

struct Expression {
    enum class Kind : std::uint8_t { Sequence, Choice, Repeat, Characters, OneToken };

    Kind kind = Kind::Sequence;
    std::vector<std::size_t> parts;  // a rule's uses point at its one expression, so the graph may have cycles
    CharSet characters;
    Repetition repetition;
    std::string token;  // in Lark's spelling
};

// The first expression is the root.
using Expressions = std::vector<Expression>;

// Whether the first rule is defined with ::=.
bool is_gbnf(std::string_view grammar);

// Throws InvalidConstraint with the line and column, or TooLarge.
Expressions parse_gbnf(std::string_view grammar);
// Likewise, and Unsupported for what is no plain text or cannot be masked. The root is a sequence of one part.
Expressions parse_lark(std::string_view grammar);
Expressions expressions_of_regex(std::string_view regex);

// Marks the expressions to match as one lexeme each. Masks are fast inside a lexeme, but llguidance's lexer is greedy
// and never backs up, while GBNF has no lexer. So an expression is marked only where that cannot lose a sentence.
std::vector<bool> choose_lexemes(const Expressions& grammar);

// If `lazy`, a grammar that is all one lexeme ends as soon as it matches.
std::string lark_of(Expressions grammar, bool lazy = false);

std::string lark_from_gbnf(std::string_view grammar);

}  // namespace surefoot
