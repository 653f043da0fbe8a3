#include "engine/guesses.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/json.h"
#include "base/text.h"

namespace surefoot {
namespace {

// What a value must reach to stay.
struct Bar {
    float odds = 1;                    // how many times as probable as null it must be
    float least_null_chance = 0.005F;  // below this, the model means to give some value
};

// Numbers and dates are often worked out from the text, but words that it lacks are mostly invented.
Bar bar_for(const Json& value, const JsonRules& rules) {
    // The answer to a short question comes from what the model knows.
    constexpr std::size_t longest_question = 400;  // characters
    if (!rules.quoted && rules.source->length() <= longest_question && rules.source->mentions("?"))
        return {.least_null_chance = 0.25F};
    if (!value.is_string()) return {};
    const std::string lower = lower_case(value.get_ref<const std::string&>());
    if (lower.find_first_not_of("0123456789+-.:tz") == std::string::npos || rules.source->mentions(value)) return {};
    if (!contains(rules.schema_text, dump_compact(lower))) return {.odds = 10};
    // A listed choice may be inferred, as a currency is from its sign. But models are surest of one when they fall back
    // on the first, and whoever asks for quotes wants none such.
    if (!rules.quoted_choices.contains(dump_compact(value)) || rules.source->alludes_to(lower)) return {.odds = 2};
    return {.odds = 2000, .least_null_chance = 0};
}

// Whether the model says in words that it has no value, and the request has not asked for those words.
bool is_placeholder(const Json& value, const JsonRules& rules) {
    constexpr std::array words{"none",          "n/a",           "unknown",       "unspecified",
                               "not specified", "not stated",    "not provided",  "not given",
                               "not mentioned", "not available", "not applicable"};
    if (!value.is_string()) return false;
    const std::string lower = lower_case(value.get_ref<const std::string&>());
    // Every schema with a null in it has both of these.
    if (lower.empty() || lower == "null") return true;
    return std::ranges::count(words, lower) > 0 && !contains(rules.schema_text, lower) &&
           !rules.source->mentions(value);
}

}  // namespace

bool is_guess(std::string_view value, std::span<const Generated> tokens, const JsonRules& rules) {
    const Json parsed = Json::parse(value, nullptr, false);
    if (!parsed.is_string() && !parsed.is_number()) return false;
    if (is_placeholder(parsed, rules)) return true;

    float logprob = 0;
    for (const Generated& token : tokens) logprob += token.odds.chosen;
    const float null = tokens.front().odds.null;
    const Bar bar = bar_for(parsed, rules);
    return std::exp(null) >= bar.least_null_chance && logprob < null + std::log(bar.odds);
}

}  // namespace surefoot
