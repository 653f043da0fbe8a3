// Every kind of constraint becomes a Lark grammar. Each function throws InvalidConstraint for bad input.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace surefoot {

// A Lark string literal, quotes included.
std::string lark_literal(std::string_view text);

// Whole grammars, each with a `start` rule.
std::string lark_from_regex(std::string_view regex);
std::string lark_from_choices(const std::vector<std::string>& choices);
// Takes Lark or GBNF.
std::string lark_from_grammar(std::string_view grammar);

}  // namespace surefoot
