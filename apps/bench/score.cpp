#include "bench/score.h"

#include <algorithm>
#include <filesystem>
#include <locale>
#include <string_view>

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

// The standard library converts between encodings only for paths.
std::wstring code_points(const std::string& text) {
    const std::u32string wide = std::filesystem::path(std::u8string(text.begin(), text.end())).u32string();
    return {wide.begin(), wide.end()};
}

// Without case, spaces, a leading "the" and a final full stop.
std::wstring essence(std::wstring text) {
    static const std::locale unicode("C.UTF-8");
    for (wchar_t& c : text) c = std::isspace(c, unicode) || c == L'\u00A0' ? L' ' : std::tolower(c, unicode);
    text.erase(0, text.find_first_not_of(L' '));
    if (text.starts_with(L"the ")) text.erase(0, 4);
    std::erase(text, L' ');
    if (text.ends_with(L'.')) text.pop_back();
    return text;
}

bool is_same_field(const Json& expected, const Json& given) {
    if (!expected.is_string() || !given.is_string()) return expected == given;
    return essence(code_points(expected.get<std::string>())) == essence(code_points(given.get<std::string>()));
}

void count_field(Score& score, bool right) {
    ++score.fields;
    score.right_fields += right ? 1 : 0;
    score.correct = score.correct && right;
}

class RecordJudge {
public:
    RecordJudge(const Json& details, Score& score) : details_(details), score_(score) {}

    // `given` is null where the answer has no right to this field: it is unfinished, or has another shape.
    void compare(const Json& expected, const Json* given, const Json::json_pointer& at) {
        if (!expected.is_structured() || expected.empty()) {
            compare_field(expected, given, at);
            return;
        }
        // What is absent is null, and so is all that it would have held.
        if (given != nullptr && given->type() != expected.type()) {
            score_.correct = false;
            if (!given->is_null()) given = nullptr;
        }
        if (expected.is_array()) {
            if (given != nullptr && given->size() > expected.size()) score_.correct = false;
            for (std::size_t i = 0; i < expected.size(); ++i) {
                compare(expected[i], given == nullptr ? nullptr : i < given->size() ? &(*given)[i] : &absent_, at / i);
            }
            return;
        }
        for (const auto& [key, value] : expected.items()) {
            compare(value, given == nullptr ? nullptr : given->contains(key) ? &(*given)[key] : &absent_, at / key);
        }
        if (given == nullptr) return;
        for (const auto& [key, value] : given->items()) {
            if (!expected.contains(key) && !value.is_null()) score_.correct = false;
        }
    }

private:
    void compare_field(const Json& expected, const Json* given, const Json::json_pointer& at) {
        const bool right = given != nullptr && is_same_field(expected, *given);
        count_field(score_, right);
        score_.null_fields += expected.is_null() ? 1 : 0;
        const Json* confidence = member(member(&details_, at.to_string()), "confidence");
        if (confidence != nullptr && confidence->is_number())
            score_.rated.push_back({confidence->get<double>(), right});
    }

    const Json absent_;
    const Json& details_;
    Score& score_;
};

// `expected` may be null.
std::size_t invented_keys(const Json& given, const Json* expected, const Case& item) {
    std::size_t count = 0;
    for (std::size_t i = 0; given.is_array() && i < given.size(); ++i) {
        const bool has_items = expected != nullptr && expected->is_array() && !expected->empty();
        count += invented_keys(given[i], has_items ? &(*expected)[std::min(i, expected->size() - 1)] : nullptr, item);
    }
    if (!given.is_object()) return count;
    for (const auto& [key, value] : given.items()) {
        const Json* inner = member(expected, key);
        count += inner != nullptr || item.declared_keys.contains(key) ? invented_keys(value, inner, item) : 1;
    }
    return count;
}

// Exact, but for the order of keys and the spelling of numbers.
bool is_same_value(const Json& left, const Json& right) { return Json::diff(left, right).empty(); }

bool is_accepted(const Json& choices, const Json* given) {
    return std::any_of(choices.begin(), choices.end(), [&](const Json& choice) {
        return given == nullptr ? choice == "" : is_same_value(choice, *given);
    });
}

void compare_call(const Case& item, const Json& expected, const Answer& answer, Score& score) {
    const bool named = answer.finished() && !answer.calls.empty() && expected["name"] == answer.calls[0].name;
    count_field(score, named);
    const Json arguments = named ? json_in(answer.calls[0].arguments).value_or(nullptr) : Json();
    const Json accepted = expected.value("arguments", Json::object());
    for (const auto& [key, choices] : accepted.items()) {
        count_field(score, arguments.is_object() && is_accepted(choices, member(&arguments, key)));
    }
    if (answer.calls.size() != 1 || !arguments.is_object()) score.correct = false;
    for (const auto& [key, value] : arguments.items()) {
        if (accepted.contains(key)) continue;
        score.correct = false;
        score.invented_keys += item.declared_keys.contains(key) ? 0 : 1;
    }
}

// Without the zeros at either end, so that 1356.6 has the digits of "1.356,60".
std::wstring digits_of(std::wstring text) {
    std::erase_if(text, [](wchar_t c) { return c < L'0' || c > L'9'; });
    if (text.empty()) return L"none";
    text.erase(text.find_last_not_of(L'0') + 1);
    return text.erase(0, text.find_first_not_of(L'0'));
}

bool is_true_span(const Json& span, const std::wstring& text, const Json& record, const std::string& pointer) try {
    const auto [start, end] = span.get<std::pair<std::size_t, std::size_t>>();
    if (start > end || end > text.size()) return false;
    const std::wstring passage = text.substr(start, end - start);
    const Json& value = record.at(Json::json_pointer(pointer));
    if (value.is_number()) return digits_of(passage) == digits_of(code_points(value.dump()));
    return essence(passage) == essence(code_points(value.is_string() ? value.get<std::string>() : value.dump()));
} catch (const Json::exception&) {
    return false;
}

void check_spans(const Case& item, const Json& record, const Json& details, Score& score) {
    const std::wstring text = code_points(item.user_text);
    for (const auto& [pointer, detail] : details.items()) {
        if (!detail.contains("span") || detail["span"].is_null() || detail.contains("message")) continue;
        ++score.spans;
        score.true_spans += is_true_span(detail["span"], text, record, pointer) ? 1 : 0;
    }
}

}  // namespace

Score score(const Case& item, const Answer& answer) {
    Score score;
    const std::optional<Json> record = json_in(answer.content);
    const Json details = json_in(answer.fields).value_or(Json::object());
    if (record) check_spans(item, *record, details, score);
    if (item.expected.empty()) return score;

    const Json expected = parse_json(item.expected, "expected");
    score.correct = true;
    if (item.offers_tools && expected.contains("name")) {
        compare_call(item, expected, answer, score);
    } else if (expected.is_string() && !item.demands_json) {
        count_field(score, answer.finished() && expected == std::string(trim(answer.content)));
    } else {
        RecordJudge(details, score)
            .compare(expected, record && answer.finished() ? &*record : nullptr, Json::json_pointer());
        if (record) score.invented_keys = invented_keys(*record, &expected, item);
    }
    score.correct = score.correct && score.invented_keys == 0;
    return score;
}

std::optional<double> auroc(std::vector<RatedField> fields) {
    const auto right = static_cast<double>(std::ranges::count(fields, true, &RatedField::right));
    const double wrong = static_cast<double>(fields.size()) - right;
    if (right == 0 || wrong == 0) return std::nullopt;
    std::ranges::sort(fields, {}, &RatedField::confidence);
    double wins = 0;
    double wrong_below = 0;
    for (auto tie = fields.begin(); tie != fields.end();) {
        const auto end = std::ranges::upper_bound(tie, fields.end(), tie->confidence, {}, &RatedField::confidence);
        const auto right_here = static_cast<double>(std::ranges::count(tie, end, true, &RatedField::right));
        const double wrong_here = static_cast<double>(end - tie) - right_here;
        wins += right_here * (wrong_below + wrong_here / 2);
        wrong_below += wrong_here;
        tie = end;
    }
    return wins / (right * wrong);
}

bool heeds_demand(const Case& item, const Answer& answer) {
    if (!answer.calls.empty()) return true;
    if (item.demands_call) return false;
    const std::string content(trim(answer.content));
    return !item.demands_json || content.starts_with('{') || content.starts_with('[') || json_in(content).has_value();
}

}  // namespace surefoot::bench
