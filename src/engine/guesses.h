// Tells a value that the model read or reasoned out from one that it guessed, where the schema also allows null.
//
// Decoding token by token favours guesses: the opening quote gathers the probability of every string, and so beats null
// although no single string does. Once the string stands, the two whole values can be compared.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "engine/json_rules.h"
#include "engine/update.h"

namespace surefoot {

// A longer value is prose, whose probability is small however sure the model is.
inline constexpr std::size_t longest_guess = 14;  // tokens

// `value` is the JSON text of a string or scalar. `tokens` wrote it, from the place where null could have come.
bool is_guess(std::string_view value, std::span<const Generated> tokens, const JsonRules& rules);

}  // namespace surefoot
