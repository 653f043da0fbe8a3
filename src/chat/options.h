// What a chat and a raw prompt share: how to sample, when to stop, and what to enforce.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/json.h"
#include "sampling/sampling.h"

namespace surefoot {

struct SchemaRule {
    Json schema;
};

struct RegexRule {
    std::string pattern;
};

struct ChoiceRule {
    std::vector<std::string> choices;
};

struct GrammarRule {
    std::string text;  // Lark or GBNF
};

struct Constraint {
    std::variant<SchemaRule, RegexRule, ChoiceRule, GrammarRule> rule;
    std::string path = "constraint";  // what an error in the rule calls it: a field, a flag or a file

    static Constraint any_object(std::string path);
};

struct GenerationOptions {
    Sampling sampling;                  // greedy unless changed; the sampler's seed is taken from the next member
    std::optional<std::uint64_t> seed;  // without one, it is random
    std::optional<std::size_t> max_tokens;
    std::vector<std::string> stop;
    bool ignore_eos = false;
    std::string adapter;  // the name of a LoRA adapter; empty for the model itself

    std::optional<Constraint> constraint;
    bool stop_loops = true;  // under a constraint or with tools

    // For an answer under a schema. The first two also hold for the arguments of calls.
    bool extra_keys = false;      // undeclared keys may come wherever the schema allows them
    bool quote = false;           // free strings are passages of the user's text
    bool describe_schema = true;  // the model is shown the schema; never in a raw prompt
    bool null_guesses = true;     // a value that the model only guessed gives way to null
    bool field_details = false;   // each value comes with a confidence and a span
    bool close_json = false;      // an answer that is cut short still parses

    std::size_t choices = 1;                     // each is what the request gives with the next seed
    std::optional<std::size_t> logprobs;         // with this many alternatives
    std::optional<std::size_t> prompt_logprobs;  // the same for the prompt; then max_tokens may be zero
    bool stream = false;  // events come while the model writes, and not only once it has been checked

    // These change only the speed.
    bool use_cache = true;
    std::string prediction;  // text that the answer is expected to repeat
};

// The options that are true or false, by the names that they have in every front end.
struct SwitchOption {
    std::string_view name;
    bool GenerationOptions::* member;
};
inline constexpr std::array<SwitchOption, 7> switch_options{{
    {"quote", &GenerationOptions::quote},
    {"extra_keys", &GenerationOptions::extra_keys},
    {"describe_schema", &GenerationOptions::describe_schema},
    {"null_guesses", &GenerationOptions::null_guesses},
    {"stop_loops", &GenerationOptions::stop_loops},
    {"field_details", &GenerationOptions::field_details},
    {"close_json", &GenerationOptions::close_json},
}};

// A seed has more digits than a double holds.
using Number = std::variant<double, std::int64_t, std::uint64_t>;

// The options that are one number each. Their names, ranges and special values are the same in every front end.
std::vector<std::string_view> number_options();
// Throws InvalidInput, at `path`, for a value out of range or NaN.
void set_number(GenerationOptions& options, std::string_view name, Number value, const std::string& path);

inline constexpr std::int64_t most_count = 0x7FFF'FFFF;
// Throws likewise unless the value is a whole number in the range.
void require_count(double value, std::int64_t least, std::int64_t most, const std::string& path);

}  // namespace surefoot
