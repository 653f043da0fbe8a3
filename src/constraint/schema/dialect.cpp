#include "constraint/schema/dialect.h"

#include <algorithm>
#include <array>
#include <functional>
#include <set>

#include "base/decimal.h"
#include "base/error.h"
#include "base/json.h"
#include "constraint/regex/regex.h"

namespace surefoot::schema {
namespace {

// `certain` is false under an unknown keyword such as OpenAPI's "components", where a reference may find schemas.
using Visit = std::function<void(Json& node, bool certain)>;

void walk(Json& node, bool certain, const Visit& visit) {
    if (node.is_array()) {
        for (Json& item : node) walk(item, certain, visit);
    }
    if (!node.is_object()) return;
    visit(node, certain);
    for (auto& [name, value] : node.get_ref<Json::object_t&>()) {
        const Keyword* keyword = find_keyword(name);
        if (keyword == nullptr || (!certain && !keyword->fits(value))) {
            walk(value, false, visit);
        } else if (keyword->holds == Holds::NamedSchemas && value.is_object()) {
            for (Json& member : value) walk(member, certain, visit);
        } else if (keyword->holds >= Holds::Schema) {
            walk(value, certain, visit);
        }
    }
}

Json* member(Json& node, std::string_view name, bool (Json::*is_wanted)() const noexcept) {
    const auto it = node.find(name);
    return it != node.end() && ((*it).*is_wanted)() ? &*it : nullptr;
}

Json* number_member(Json& node, std::string_view name) {
    const auto it = node.find(name);
    return it != node.end() && is_numeric(*it) ? &*it : nullptr;
}

Draft choose_draft(Json& schema) {
    if (const Json* uri = member(schema, "$schema", &Json::is_string)) {
        const auto names = [&](std::string_view part) {
            return uri->get_ref<const std::string&>().find(part) != std::string::npos;
        };
        for (const Draft draft : {Draft::V4, Draft::V6, Draft::V7, Draft::V2019, Draft::V2020}) {
            if (names(name_of(draft))) return draft;
        }
        if (names("draft-03") || names("draft-05")) return Draft::V4;
    }
    bool older = false;
    walk(schema, true, [&](Json& node, bool /*certain*/) {
        older = older || member(node, "items", &Json::is_array) != nullptr || node.contains("$recursiveRef");
    });
    return older ? Draft::V2019 : Draft::V2020;
}

// A title that is a number must not make a schema unusable.
void drop_malformed_notes(Json& node) {
    for (auto it = node.begin(); it != node.end();) {
        const Keyword* keyword = find_keyword(it.key());
        const bool malformed = keyword != nullptr && keyword->role == Role::Note && !keyword->fits(*it);
        it = malformed || it.key() == "$schema" ? node.erase(it) : std::next(it);
    }
}

// OpenAPI 3.0.
void expand_nullable(Json& node, Draft /*draft*/) {
    const Json* nullable = member(node, "nullable", &Json::is_boolean);
    if (nullable == nullptr || !nullable->get<bool>()) return;
    if (Json* type = member(node, "type", &Json::is_string)) *type = Json::array({*type});
    if (Json* types = member(node, "type", &Json::is_array)) {
        if (std::ranges::count(*types, Json("null")) == 0) types->push_back("null");
    }
    Json moved = Json::object();
    for (const char* name : {"$ref", "allOf", "anyOf", "oneOf"}) {
        if (!node.contains(name)) continue;
        moved[name] = std::move(node[name]);
        node.erase(name);
    }
    if (moved.empty()) return;
    node["anyOf"] = Json::array({Json::object({{"type", "null"}}), std::move(moved)});
    node[nullable_marker] = true;
}

// Draft 4 has a flag beside the bound; later drafts have a bound of its own.
void respell_exclusive_bounds(Json& node, Draft draft) {
    for (const auto& [name, plain] : {std::pair("exclusiveMinimum", "minimum"), {"exclusiveMaximum", "maximum"}}) {
        const Json* bound = number_member(node, plain);
        Json* flag = member(node, name, &Json::is_boolean);
        if (flag != nullptr && (bound == nullptr || !flag->get<bool>())) {
            node.erase(name);
        } else if (flag != nullptr && draft != Draft::V4) {
            *flag = *bound;
        } else if (Json* own = number_member(node, name); own != nullptr && draft == Draft::V4) {
            const auto order = Decimal::of(bound != nullptr ? *bound : *own) <=> Decimal::of(*own);
            if (plain == std::string_view("minimum") ? std::is_gt(order) : std::is_lt(order)) {
                node.erase(name);
            } else {
                const Json value = std::exchange(*own, true);
                node[plain] = value;
            }
        }
    }
}

// Draft 3, and many schemas written from memory, mark a property as required inside it.
void hoist_required_flags(Json& node, Draft /*draft*/) {
    if (member(node, "required", &Json::is_boolean) != nullptr) node.erase("required");
    Json* properties = member(node, "properties", &Json::is_object);
    if (properties == nullptr) return;
    std::vector<std::string> names;
    for (auto& [name, property] : properties->get_ref<Json::object_t&>()) {
        const Json* flag = member(property, "required", &Json::is_boolean);
        if (flag != nullptr && flag->get<bool>()) names.push_back(name);
    }
    if (!names.empty() && !node.contains("required")) node["required"] = Json::array();
    if (Json* required = member(node, "required", &Json::is_array)) {
        for (const std::string& name : names) required->push_back(name);
    }
}

// The meta-schemas refuse repeated entries, and draft 4's refuses an empty "required". Neither changes the meaning.
void tidy_lists(Json& node, Draft /*draft*/) {
    for (const char* name : {"required", "type", "enum"}) {
        Json* list = member(node, name, &Json::is_array);
        if (list == nullptr) continue;
        std::set<std::string> seen;
        std::erase_if(list->get_ref<Json::array_t&>(),
                      [&](const Json& entry) { return !seen.insert(dump_compact(entry)).second; });
        if (list->empty() && name == std::string_view("required")) node.erase(name);
    }
}

// Until draft 7 an "$id" could be a fragment.
void respell_anchors(Json& node, Draft draft) {
    const Json* id = member(node, "$id", &Json::is_string);
    if (draft < Draft::V2019 || id == nullptr || !id->get_ref<const std::string&>().starts_with('#')) return;
    const std::string anchor = id->get<std::string>().substr(1);
    node.erase("$id");
    if (!anchor.empty() && anchor.find('/') == std::string::npos) node["$anchor"] = anchor;
}

// A regex that this parser cannot read stays as it is, for the validator to take or refuse.
std::string standard_regex(const std::string& source) {
    try {
        return parse_regex(source).standard;
    } catch (const Error& error) {
        if (error.code() == ErrorCode::TooLarge) throw;
        return source;
    }
}

void respell_regexes(Json& node, Draft /*draft*/) {
    if (Json* pattern = member(node, "pattern", &Json::is_string)) *pattern = standard_regex(*pattern);
    Json* patterns = member(node, "patternProperties", &Json::is_object);
    if (patterns == nullptr) return;
    Json respelled = Json::object();
    for (auto& [source, schema] : patterns->get_ref<Json::object_t&>()) {
        std::string regex = standard_regex(source);
        while (respelled.contains(regex)) regex += "(?:)";
        respelled[regex] = std::move(schema);
    }
    *patterns = std::move(respelled);
}

constexpr std::array dialect_passes{expand_nullable, respell_exclusive_bounds, hoist_required_flags,
                                    tidy_lists,      respell_anchors,          respell_regexes};

}  // namespace

Draft standardize(Json& schema) {
    if (!schema.is_object()) return Draft::V2020;
    const Draft draft = choose_draft(schema);
    walk(schema, true, [draft](Json& node, bool certain) {
        if (certain) drop_malformed_notes(node);
        for (const auto pass : dialect_passes) pass(node, draft);
    });
    schema["$schema"] = meta_schema_of(draft);
    return draft;
}

}  // namespace surefoot::schema
