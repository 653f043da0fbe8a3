#include "constraint/validator.h"

#include <algorithm>
#include <tuple>
#include <unordered_set>

#include <fmt/core.h>

#include "base/deep_stack.h"
#include "base/error.h"
#include "base/json.h"
#include "base/utf8.h"
#include "constraint/glue.h"
#include "constraint/limits.h"
#include "constraint/outline.h"
#include "constraint/schema/shape.h"

namespace surefoot {
namespace {

std::string field(const Json& report, const char* name) {
    const auto it = report.find(name);
    return it != report.end() && it->is_string() ? it->get<std::string>() : std::string();
}

// The crate's messages quote schemas and lists of any length.
std::string reason_of(const Json& report) {
    constexpr std::size_t longest = 240;
    const std::string reason = field(report, "message");
    return reason.size() > longest ? to_valid_utf8(reason.substr(0, longest)) + "..." : reason;
}

Violation violation(const std::string& pointer, const std::string& keyword, std::string_view reason, std::size_t begin,
                    std::size_t end) {
    const std::string place = pointer.empty() ? "the top-level value" : "the value at " + pointer;
    return {pointer, keyword, fmt::format("{} breaks \"{}\": {}", place, keyword, reason), begin, end};
}

std::optional<Violation> repeated_key(std::string_view text, const Outline& value, const std::string& pointer) {
    std::unordered_set<std::string_view> seen;
    for (const Outline& child : value.children) {
        if (text[value.begin] == '{' && !seen.insert(child.name).second) {
            return violation(pointer_to(pointer, child.name), "duplicate key", "its key appears twice in one object",
                             child.key_begin, child.key_end);
        }
        // The crate's parser would take the object for a number.
        if (child.name == "$serde_json::private::Number")
            return violation(pointer_to(pointer, child.name), "syntax", "the key is reserved", child.key_begin,
                             child.key_end);
        if (child.children.empty()) continue;
        if (auto found = repeated_key(text, child, pointer_to(pointer, child.name))) return found;
    }
    return std::nullopt;
}

// Null if the validator's equality is wider than this one.
const Outline* repeated_item(std::string_view text, const Outline& array) {
    std::unordered_set<std::string> seen;
    for (const Outline& item : array.children) {
        const Json value = parse_json(text.substr(item.begin, item.end - item.begin), "an item");
        if (!seen.insert(schema::identity_of(value)).second) return &item;
    }
    return nullptr;
}

// For a value that fits no alternative, the fault in the alternative that it followed furthest.
const Json* likeliest_fault(const Json& report, const Outline& root) {
    if (!report.contains("branches")) return &report;
    const auto rank = [&](const Json& fault) {
        const std::string keyword = field(fault, "keyword");
        const bool other_branch = keyword == "type" || keyword == "const" || keyword == "enum" ||
                                  keyword == "required" || keyword == "additionalProperties";
        return std::tuple(!other_branch, root.at(field(fault, "pointer")).begin);
    };
    const Json* best = nullptr;
    for (const Json& branch : report["branches"]) {
        const Json* worst = nullptr;
        for (const Json& inner : branch) {
            const Json& fault = *likeliest_fault(inner, root);
            if (worst == nullptr || rank(fault) < rank(*worst)) worst = &fault;
        }
        if (worst != nullptr && (best == nullptr || rank(*best) < rank(*worst))) best = worst;
    }
    return best != nullptr && std::get<0>(rank(*best)) ? best : &report;
}

Violation locate(const Json& report, std::string_view text, const Outline& root) {
    const Json& fault = *likeliest_fault(report, root);
    const std::string pointer = field(fault, "pointer");
    std::string keyword = fault.contains("keyword") ? field(fault, "keyword") : "syntax";
    if (keyword == "falseSchema") keyword = "false";
    const std::string location = field(fault, "location");
    for (const char* dependency : {"/dependentRequired", "/dependencies"}) {
        if (keyword == "required" && location.ends_with(dependency)) keyword = dependency + 1;
    }

    const Outline& value = root.at(pointer);
    const Outline* member = fault.contains("key") ? value.child(field(fault, "key")) : nullptr;
    if (member != nullptr) {
        return violation(pointer_to(pointer, member->name), keyword, reason_of(fault), member->key_begin,
                         member->key_end);
    }
    if (const Outline* item = keyword == "uniqueItems" ? repeated_item(text, value) : nullptr) {
        return violation(pointer_to(pointer, item->name), keyword, "it repeats an earlier item", item->begin,
                         item->end);
    }
    return violation(pointer, keyword, reason_of(fault), value.begin, value.end);
}

std::size_t depth_of(const Outline& value) {
    std::size_t depth = 0;
    for (const Outline& child : value.children) depth = std::max(depth, depth_of(child));
    return depth + 1;
}

Violation syntax_violation(std::string_view text) {
    std::string reason = "it is not JSON";
    try {
        parse_json(text, "it");
    } catch (const Error& error) {
        reason = error.what();
    }
    return violation("", "syntax", reason, 0, text.size());
}

// For the two commonest faults, the meta-schema's own words do not name the cause.
std::string schema_fault(const Json& report) {
    if (field(report, "pointer").ends_with("/type") && field(report, "keyword") == "anyOf") {
        return "a type is one of object, array, string, number, integer, boolean and null, or a list of them";
    }
    const std::string reason = reason_of(report);
    return reason + (reason.ends_with("\"regex\"") ? ", or is too large a one" : "");
}

// Not parse_json: a report on nested alternatives is deeper than the text that it is about.
Json parse_report(const std::string& text) { return Json::parse(text); }

// Nothing for a valid instance.
std::optional<Json> verdict_on(const SurefootValidator* validator, const std::string& text, bool explain,
                               std::size_t& budget) {
    const auto failure = take_text(surefoot_validator_check(validator, text.c_str(), explain, &budget));
    if (!failure) return std::nullopt;
    std::optional<Json> report(std::in_place, parse_report(*failure));
    if (!report->contains("exhausted")) return report;
    throw Error(ErrorCode::TooLarge,
                "checking values against the schema takes more work than the limit allows: simplify its nested "
                "alternatives, or a pattern that backtracks");
}

}  // namespace

Validator::Validator(const Json& schema, std::size_t subschemas, std::size_t reference_depth)
    : reference_depth_(reference_depth) {
    SurefootValidator* validator = nullptr;
    std::optional<std::string> error;
    with_deep_stack(subschemas, [&] {
        error = take_text(surefoot_validator_new(dump_compact(schema).c_str(), limits::regex_compiled_bytes,
                                                 limits::all_regex_bytes, &validator));
    });
    if (error) {
        const Json report = parse_report(*error);
        if (report.contains("exhausted")) {
            throw Error(ErrorCode::TooLarge,
                        "the schema's patterns are too many or too large together: use fewer, or replace large counts "
                        "with \"maxLength\"");
        }
        throw Error(ErrorCode::InvalidConstraint,
                    fmt::format("the schema is invalid at #{}: {}", field(report, "pointer"), schema_fault(report)));
    }
    validator_.reset(validator, surefoot_validator_free);
}

bool Validator::accepts(const Json& value, std::size_t& budget) const {
    return !verdict_on(validator_.get(), dump_compact(value), false, budget).has_value();
}

std::optional<Violation> Validator::check(std::string_view text) const {
    const auto root = outline_of(text);
    if (!root) return syntax_violation(text);
    if (auto repeated = repeated_key(text, *root, "")) return repeated;
    std::optional<Violation> found;
    with_deep_stack(depth_of(*root) * reference_depth_, [&] {
        std::size_t budget = limits::validation_work + limits::validation_work_per_byte * text.size();
        if (const auto report = verdict_on(validator_.get(), std::string(text), true, budget))
            found = locate(*report, text, *root);
    });
    return found;
}

}  // namespace surefoot
