#include "engine/guesses.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/json.h"
#include "base/text.h"

namespace surefoot {
namespace {

constexpr float least_null_chance = 0.005F;  // below it, the model means to give some value
constexpr float least_allowed = 0.5F;        // of the model's probability; below it, the mask chose the value

// How many times as probable as null a value must be that does not stand in the text. Numbers, dates and listed choices
// are often worked out from it; other words mostly are invented.
float odds_needed(const Json& value, const JsonRules& rules) {
    if (!value.is_string()) return 1;
    const std::string lower = lower_case(value.get_ref<const std::string&>());
    if (lower.find_first_not_of("0123456789+-.:tz") == std::string::npos) return 1;
    return contains(rules.schema_text, dump_compact(lower)) ? 3 : 10;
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
    float allowed = 0;
    for (const Generated& token : tokens) {
        logprob += token.odds.chosen;
        allowed = std::min(allowed, token.odds.allowed);
    }
    const float null = tokens.front().odds.null;
    if (null < std::log(least_null_chance) || logprob >= null + std::log(odds_needed(parsed, rules))) return false;
    return allowed < std::log(least_allowed) || !rules.source->mentions(parsed);
}

}  // namespace surefoot
