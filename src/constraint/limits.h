// Limits on constraints. Each is far above real use; past one comes a quick refusal. docs/limits.md lists them.
#pragma once

#include <cstddef>

namespace surefoot::limits {

inline constexpr std::size_t schema_bytes = std::size_t{4} << 20;
inline constexpr std::size_t schema_depth = 120;               // levels of JSON; the validator reads at most 128
inline constexpr std::size_t subschemas = 32000;               // that the root can reach
inline constexpr std::size_t schema_pointer_bytes = 50000000;  // the JSON pointers of all its parts
inline constexpr std::size_t key_patterns = 2000;              // in all its "patternProperties"
inline constexpr std::size_t long_numbers = 2000;              // in a schema; see base/decimal.h
inline constexpr std::size_t number_digits = 400;              // of such a number, and its exponent
inline constexpr std::size_t reference_depth = 512;          // subschemas that apply to one value, one inside the other
inline constexpr std::size_t reference_expansion = 1000000;  // such subschemas in all, with references written out
inline constexpr std::size_t grammar_bytes = std::size_t{16} << 20;
inline constexpr std::size_t grammar_rules = 400000;     // rules and groups
inline constexpr std::size_t grammar_symbols = 65000;    // llguidance numbers them in 16 bits
inline constexpr std::size_t grammar_depth = 256;        // groups inside each other, in GBNF
inline constexpr std::size_t description_bytes = 32768;  // of a schema, as the model is shown it
inline constexpr std::size_t described_choices = 300;    // of one value
inline constexpr std::size_t mask_fuel = 2000000;        // llguidance's units of lexer work, for one mask
inline constexpr std::size_t open_parses =
    2000;  // parser items at one place, beyond those that the grammar's size explains
inline constexpr std::size_t dictated_bytes = 65536;  // in a row, without a choice
inline constexpr std::size_t regex_bytes = 100000;
inline constexpr std::size_t regex_depth = 64;
inline constexpr std::size_t regex_repeat = 1000000;
inline constexpr std::size_t regex_probes = 2000;  // combinations of regexes in one schema; the rest are checked later
inline constexpr std::size_t regex_compiled_bytes = std::size_t{64} << 20;
inline constexpr std::size_t all_regex_bytes = std::size_t{32} << 20;  // as deps/src/keywords.rs charges them
inline constexpr std::size_t validation_work = 30000000;      // the units of deps/src/meter.rs, for one instance
inline constexpr std::size_t validation_work_per_byte = 200;  // on top of that

}  // namespace surefoot::limits
