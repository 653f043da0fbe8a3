// Measures a Lark grammar from its text, so that one past a limit is refused before llguidance spends seconds on it.
#pragma once

#include <cstddef>
#include <string_view>

namespace surefoot {

// Throws TooLarge. Returns the rules and groups, which bound how deeply llguidance recurses while it compiles.
std::size_t require_compilable(std::string_view lark);

// Each throws TooLarge past its limit.
void require_grammar_bytes(std::size_t bytes);
void require_grammar_symbols(std::size_t symbols);

}  // namespace surefoot
