#include "bench/score.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

namespace surefoot::bench {
namespace {

std::optional<Json> json_in(const std::string& text) {
    try {
        return parse_json(text, "the answer");
    } catch (const Error&) {
        return std::nullopt;
    }
}

const Json* member(const Json* object, const std::string& key) {
    return object != nullptr && object->contains(key) ? &(*object)[key] : nullptr;
}

void count_field(Score& score, bool right) {
    ++score.fields;
    score.right_fields += right ? 1 : 0;
    score.correct = score.correct && right;
}

// `given` is null where the answer has nothing.
void compare(const Json& expected, const Json* given, Score& score) {
    if (!expected.is_structured() || expected.empty()) {
        count_field(score, given != nullptr && *given == expected);
        return;
    }
    if (given != nullptr && given->type() != expected.type()) given = nullptr;
    if (given == nullptr || given->size() != expected.size()) score.correct = false;
    if (expected.is_object()) {
        for (const auto& [key, value] : expected.items()) compare(value, member(given, key), score);
        return;
    }
    for (std::size_t i = 0; i < expected.size(); ++i) {
        compare(expected[i], given != nullptr && i < given->size() ? &(*given)[i] : nullptr, score);
    }
}

bool is_accepted(const Json& choices, const Json* given) {
    return std::any_of(choices.begin(), choices.end(), [&](const Json& choice) {
        if (given == nullptr) return choice == "";
        Score score{.correct = true};
        compare(choice, given, score);
        return score.correct;
    });
}

void compare_call(const Json& expected, const Answer& answer, Score& score) {
    const bool named = !answer.calls.empty() && expected["name"] == answer.calls[0].name;
    count_field(score, named);
    const Json arguments = named ? json_in(answer.calls[0].arguments).value_or(nullptr) : Json();
    const Json accepted = expected.value("arguments", Json::object());
    for (const auto& [key, choices] : accepted.items()) {
        count_field(score, arguments.is_object() && is_accepted(choices, member(&arguments, key)));
    }
    if (answer.calls.size() != 1 || !arguments.is_object()) score.correct = false;
    for (const auto& [key, value] : arguments.items()) score.correct = score.correct && accepted.contains(key);
}

}  // namespace

Score score(const Case& item, const Answer& answer) {
    if (item.expected.empty()) return {};
    const Json expected = parse_json(item.expected, "expected");
    Score score{.correct = true};
    if (item.offers_tools && expected.contains("name")) {
        compare_call(expected, answer, score);
    } else if (expected.is_string() && !item.demands_json) {
        count_field(score, expected == std::string(trim(answer.content)));
    } else {
        const std::optional<Json> given = json_in(answer.content);
        compare(expected, given ? &*given : nullptr, score);
    }
    return score;
}

bool heeds_demand(const Case& item, const Answer& answer) {
    if (!answer.calls.empty()) return true;
    if (item.demands_call) return false;
    const std::string content(trim(answer.content));
    return !item.demands_json || content.starts_with('{') || content.starts_with('[') || json_in(content).has_value();
}

}  // namespace surefoot::bench
