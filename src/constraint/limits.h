// Limits on constraints. Each is far above real use; past one comes a quick refusal. docs/constraints.md lists them.
#pragma once

#include <cstddef>

namespace surefoot::limits {

inline constexpr std::size_t schema_bytes = std::size_t{4} << 20;
inline constexpr std::size_t schema_depth = 120;             // levels of JSON; the validator reads at most 128
inline constexpr std::size_t reference_depth = 512;          // subschemas that apply to one value, one inside the other
inline constexpr std::size_t reference_expansion = 1000000;  // such subschemas in all, with references written out
inline constexpr std::size_t grammar_bytes = std::size_t{16} << 20;
inline constexpr std::size_t grammar_rules = 400000;     // rules and groups
inline constexpr std::size_t grammar_depth = 256;        // groups inside each other, in GBNF
inline constexpr std::size_t description_bytes = 32768;  // of a schema, as the model is shown it
inline constexpr std::size_t described_choices = 300;    // of one value
inline constexpr std::size_t mask_fuel = 2000000;        // llguidance's units of lexer work, for one mask
inline constexpr std::size_t regex_bytes = 100000;
inline constexpr std::size_t regex_depth = 64;
inline constexpr std::size_t regex_repeat = 1000000;
inline constexpr std::size_t regex_probes = 2000;  // combinations of regexes in one schema; the rest are checked later
inline constexpr std::size_t regex_compiled_bytes = std::size_t{64} << 20;
inline constexpr std::size_t regex_backtracking = 1000000;  // steps for one string

}  // namespace surefoot::limits
