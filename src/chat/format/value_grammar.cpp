#include "chat/format/value_grammar.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "chat/format/notation.h"
#include "constraint/lark.h"
#include "constraint/limits.h"

namespace surefoot::format {
namespace {

using Keywords = std::initializer_list<std::string_view>;

constexpr std::size_t deepest_value = 32;
constexpr std::size_t most_counted_items = 1000;
constexpr std::array<std::string_view, 6> json_types{"string", "number", "boolean", "null", "array", "object"};

// Python's escapes, without those for half of a surrogate pair.
constexpr std::string_view python_escape =
    R"(\\(["'\\bfnrt]|x[0-9a-fA-F]{2}|u[0-9a-cefA-CEF][0-9a-fA-F]{3}|u[dD][0-7][0-9a-fA-F]{2}))";

const Json& any_value() {
    static const Json schema = true;
    return schema;
}

bool has_any(const Json& schema, Keywords keywords) {
    return std::ranges::any_of(keywords, [&](std::string_view keyword) { return schema.contains(keyword); });
}

// Whether all that constrains a value is among these keywords.
bool says_only(const Json& schema, Keywords keywords) {
    static const std::set<std::string_view> notes{"$comment",    "$defs",    "$schema", "default",   "definitions",
                                                  "description", "examples", "title",   "deprecated"};
    if (!schema.is_object()) return schema == true;
    for (auto field = schema.begin(); field != schema.end(); ++field) {
        if (!notes.contains(field.key()) && std::ranges::count(keywords, field.key()) == 0) return false;
    }
    return true;
}

bool combines(const Json& schema) { return has_any(schema, {"$ref", "allOf", "anyOf", "oneOf"}); }

// Whether a value fits exactly if it fits one of the branches that combine nothing.
bool is_plain_union(const std::vector<const Json*>& branches) {
    return std::ranges::all_of(branches, [](const Json* branch) {
        return !combines(*branch) || says_only(*branch, {"$ref"}) || says_only(*branch, {"anyOf"});
    });
}

// The branches, one of which every value of the schema fits. One of them may admit values that the schema does not.
std::vector<const Json*> alternatives_of(const Json& schema, const schema::Document& document) {
    const std::vector<const Json*> branches = document.branches(schema);
    const auto names_values = [](const Json* branch) { return has_any(*branch, {"type", "enum", "const"}); };
    if (names_values(&schema)) return {&schema};
    const bool chooses = std::ranges::any_of(branches, [](const Json* b) { return has_any(*b, {"anyOf", "oneOf"}); });
    std::vector<const Json*> alternatives;
    for (const Json* branch : branches) {
        if (names_values(branch) || (chooses && !combines(*branch) && *branch != false)) alternatives.push_back(branch);
    }
    // The walk is bounded, and may have missed some.
    if (alternatives.empty() || branches.size() >= schema::Document::most_branches) return {&any_value()};
    return alternatives;
}

std::optional<Json> listed_by(const Json& schema) {
    if (schema.contains("const")) return Json::array({schema.at("const")});
    return schema.contains("enum") ? std::optional(schema.at("enum")) : std::nullopt;
}

std::vector<std::string_view> types_of(const Json& schema) {
    if (!schema.contains("type")) return {json_types.begin(), json_types.end()};
    std::vector<std::string_view> types;
    for (const Json& type : schema.at("type")) {
        if (type.is_string()) types.emplace_back(type.get_ref<const std::string&>());
    }
    return types;
}

std::string python_string(char quote) { return fmt::format(R"(/{0}([^{0}\\]|{1})*{0}/)", quote, python_escape); }

// Python's own spelling of a plain text, or else JSON's.
std::string single_quoted(const Json& text) {
    std::string quoted = dump_compact(text);
    if (!contains(quoted, "'") && !contains(quoted, "\\")) quoted.front() = quoted.back() = '\'';
    return quoted;
}

}  // namespace

AnyOrder::AnyOrder(const ObjectKeys& keys, LarkWriter& lark)
    : lark_(lark),
      tracked_(std::min(keys.properties.size(), most_tracked)),
      member_(lark.declare()),
      rest_(lark.declare()) {
    const auto all_below = [](std::size_t bit) { return fmt::format("is_ones([0:{}])", std::min(bit, most_tracked)); };
    done_ = keys.required == 0 ? "true" : all_below(keys.required);
    const bool endless = keys.others != nullptr || keys.properties.size() > most_tracked;
    more_ = endless ? "true" : fmt::format("not({})", all_below(tracked_));
}

void AnyOrder::add(std::size_t index, const std::string& member, const std::string& then) {
    ways_.push_back(index < tracked_ ? fmt::format("{0} {1}::set_bit({2}) %if bit_clear({2})", member, then, index)
                                     : fmt::format("{} {}::_", member, then));
}

void AnyOrder::finish(const std::string& between, const std::string& after) {
    lark_.define(member_ + "::_", ways_);
    lark_.define(rest_ + "::_",
                 {fmt::format("{} {}::_ %if {}", between, member_, more_), fmt::format("{} %if {}", after, done_)});
}

ValueGrammar::ValueGrammar(const Json& root, Notation notation, SchemaOptions options, LarkWriter& lark)
    : document_(root), notation_(std::move(notation)), options_(std::move(options)), lark_(lark) {}

std::optional<Schema> ValueGrammar::standalone(const Json& schema) const {
    Json whole = schema.is_object() ? schema : Json::object();
    const bool refers = contains(dump_compact(whole), R"("$)");
    if (refers && standalone_bytes_ > 2 * limits::schema_bytes) return std::nullopt;
    for (const std::string keyword : {"$schema", "$defs", "definitions"}) {
        if (!refers && keyword != "$schema") break;
        if (root().contains(keyword) && !whole.contains(keyword)) whole[keyword] = root()[keyword];
    }
    const std::string text = dump_compact(whole);
    standalone_bytes_ += text.size();
    if (contains(text, R"("$ref":"#")") || contains(text, R"("$ref":"#/properties)")) return std::nullopt;
    try {
        return Schema(whole, options_);
    } catch (const Error&) {
        return std::nullopt;
    }
}

Admitted ValueGrammar::admitted(const Json& schema) const {
    Admitted admitted;
    std::vector<Json> values;
    bool all_listed = true;
    for (const Json* alternative : alternatives_of(schema, document_)) {
        if (const std::optional<Json> listed = listed_by(*alternative)) {
            values.insert(values.end(), listed->begin(), listed->end());
            continue;
        }
        for (const std::string_view type : types_of(*alternative)) {
            if (type == "null") values.emplace_back();
            all_listed &= type == "null";
            (type == "string" ? admitted.string : admitted.other) = true;
        }
    }
    for (const Json& value : values) (value.is_string() ? admitted.string : admitted.other) = true;
    if (all_listed) admitted.listed = std::move(values);
    return admitted;
}

void ValueGrammar::leave_strings_free(const Json& schema) {
    const std::vector<const Json*> branches = document_.branches(schema);
    exact_ &= is_plain_union(branches) && std::ranges::all_of(branches, [](const Json* branch) {
                  return combines(*branch) || says_only(*branch, {"type"});
              });
}

ObjectKeys ValueGrammar::keys(const Json& schema) {
    const std::vector<const Json*> branches = document_.branches(schema);
    exact_ &= says_only(schema, {"type", "properties", "required", "additionalProperties"});
    const bool chooses = std::ranges::any_of(branches, [](const Json* b) { return has_any(*b, {"anyOf", "oneOf"}); });

    ObjectKeys keys;
    std::set<std::string> required;
    std::set<std::string> declared;
    bool asks_for_others = false;
    for (const Json* branch : branches) {
        if (!branch->is_object()) continue;
        for (const Json& key : branch->value("required", Json::array())) {
            if (key.is_string() && (!chooses || branch == &schema)) required.insert(key.get<std::string>());
        }
        for (const char* keyword : {"additionalProperties", "unevaluatedProperties", "patternProperties"})
            asks_for_others |= branch->value(keyword, Json(false)) != false;
        if (!branch->contains("properties")) continue;
        const Json& properties = branch->at("properties");
        for (auto property = properties.begin(); property != properties.end(); ++property) {
            if (declared.insert(property.key()).second) {
                if (*property != false) keys.properties.push_back({property.key(), &*property});
            } else if (chooses) {
                const auto known = std::ranges::find(keys.properties, property.key(), &ObjectKeys::Property::key);
                if (known == keys.properties.end() || *known->schema == *property) continue;
                known->schema = &unions_.emplace_back(Json{{"anyOf", Json::array({*known->schema, *property})}});
            }
        }
    }
    const auto rule = schema.find("additionalProperties");
    const bool has_rule = rule != schema.end();
    const Json* others = has_rule && *rule != false && !schema.contains("patternProperties") ? &*rule : &any_value();
    if (asks_for_others || (!has_rule && (declared.empty() || options_.extra_keys))) keys.others = others;
    for (const std::string& key : required) {
        if (!declared.contains(key)) keys.properties.push_back({key, others});
    }
    const auto optional = std::stable_partition(keys.properties.begin(), keys.properties.end(),
                                                [&](const auto& property) { return required.contains(property.key); });
    keys.required = static_cast<std::size_t>(optional - keys.properties.begin());
    exact_ &= keys.properties.size() <= AnyOrder::most_tracked;
    return keys;
}

std::string ValueGrammar::other_key(const std::string& regex, const std::vector<std::string>& spellings) {
    std::string declared;
    for (const std::string& spelling : spellings) declared += (declared.empty() ? "" : " | ") + lark_literal(spelling);
    return lark_.terminal(declared.empty() ? regex : fmt::format("{} & ~({})", regex, declared));
}

std::string ValueGrammar::value(const Json& schema, std::size_t depth) {
    if (const auto known = rules_.find(&schema); known != rules_.end()) return known->second;
    if (depth > deepest_value && &schema != &any_value()) {
        exact_ = false;
        return value(any_value(), 0);
    }
    std::string name = rules_[&schema] = lark_.declare();
    const std::vector<const Json*> branches = document_.branches(schema);
    const bool plain = is_plain_union(branches);
    exact_ &= plain;

    std::vector<std::string> ways;
    for (const Json* alternative : alternatives_of(schema, document_)) {
        if (alternative == &any_value()) exact_ &= says_only(schema, {});
        if (const std::optional<Json> listed = listed_by(*alternative)) {
            const std::optional<Schema> judge = standalone(*alternative);
            exact_ &= judge.has_value();
            for (const Json& each : *listed) {
                if (!judge || !judge->check(dump_compact(each))) ways.push_back(constant(each));
            }
            continue;
        }
        // Where the branches add to each other, an object's keys are those of them all.
        const bool merged = !plain || alternative == &any_value();
        for (const std::string_view type : types_of(*alternative))
            ways.push_back(of_type(type, type == "object" && merged ? schema : *alternative, depth));
    }
    if (ways.empty()) {
        exact_ = false;
        ways.push_back(value(any_value(), 0));
    }
    lark_.define(name, ways);
    return name;
}

std::string ValueGrammar::of_type(std::string_view type, const Json& schema, std::size_t depth) {
    if (type == "object") return object(schema, depth);
    if (type == "array") return array(schema, depth);
    if (type == "string") return string(schema);
    if (type != "null" && type != "boolean") return scalar(type, schema);
    exact_ &= !has_any(schema, {"not", "if"});
    return type == "null" ? constant(nullptr) : constant(true) + " | " + constant(false);
}

std::string ValueGrammar::constant(const Json& value) {
    if (value.is_null()) return R"("null" | "None")";
    if (value.is_boolean()) return value.get<bool>() ? R"("true" | "True")" : R"("false" | "False")";
    if (value.is_structured()) return lark_.phrase(write_value(value, notation_));
    if (!value.is_string()) return lark_literal(dump_compact(value));
    if (!delimited()) return lark_literal(dump_compact(value)) + " | " + lark_literal(single_quoted(value));
    // The closing quote is part of the lexeme where it can be, as it is of free text.
    const std::string quote = lark_.phrase(notation_.quote);
    const auto& text = value.get_ref<const std::string&>();
    return lark_.vocabulary().control_at(notation_.quote)
               ? fmt::format("{0} {1} {0}", quote, lark_literal(text))
               : fmt::format("{} {}", quote, lark_literal(text + notation_.quote));
}

// A number, or a string in double quotes, which every notation that has them spells as JSON does.
std::string ValueGrammar::scalar(std::string_view type, const Json& schema) {
    Json own = schema.is_object() ? schema : Json::object();
    own["type"] = type;
    std::optional<Schema> compiled = standalone(own);
    exact_ &= compiled && compiled->exact();
    if (!compiled) compiled.emplace(Json{{"type", type}});
    return lark_.rule(compiled->lark());
}

std::string ValueGrammar::string(const Json& schema) {
    const bool free = !has_any(schema, {"pattern", "format", "minLength", "maxLength", "not", "if"});
    if (delimited()) {
        exact_ &= free;
        return lark_.phrase(notation_.quote) + " " + lark_.until(notation_.quote);
    }
    if (!free) return scalar("string", schema);
    return lark_.terminal(python_string('"') + " | " + python_string('\''));
}

std::string ValueGrammar::comma() const { return delimited() ? R"(",")" : R"(", ")"; }

std::string ValueGrammar::array(const Json& schema, std::size_t depth) {
    exact_ &= says_only(schema, {"type", "items", "minItems", "maxItems"});
    const auto items = schema.find("items");
    const bool uniform = items != schema.end() && items->is_object() && !schema.contains("prefixItems");
    exact_ &= uniform || items == schema.end();
    const std::string item = value(uniform ? *items : any_value(), depth + 1);

    const auto count = [&](const char* keyword) -> std::optional<std::size_t> {
        const auto given = schema.find(keyword);
        if (given == schema.end()) return std::nullopt;
        const bool usable = given->is_number() && *given >= 0 && *given <= most_counted_items;
        exact_ &= usable;
        return usable ? std::optional(given->get<std::size_t>()) : std::nullopt;
    };
    const std::size_t least = count("minItems").value_or(0);
    const std::optional<std::size_t> most = count("maxItems");
    if (most == std::size_t{0}) return R"("[" "]")";
    const std::size_t further = std::max<std::size_t>(least, 1) - 1;
    std::string rest = fmt::format("({} {}){{{},{}}}", comma(), item, further,
                                   most ? std::to_string(std::max(*most - 1, further)) : "");
    if (most == std::size_t{1}) rest.clear();
    return fmt::format(R"("[" ({} {}){} "]")", item, rest, least == 0 ? "?" : "");
}

std::string ValueGrammar::object(const Json& schema, std::size_t depth) {
    const ObjectKeys all = keys(schema);
    if (all.properties.empty() && all.others == nullptr) return R"("{" "}")";
    AnyOrder order(all, lark_);
    const auto add = [&](std::size_t index, const std::string& key, const Json& of) {
        order.add(index, fmt::format(R"(({}) "{}" {})", key, delimited() ? ":" : ": ", value(of, depth + 1)),
                  order.rest());
    };
    std::vector<std::string> spellings;
    for (std::size_t i = 0; i < all.properties.size(); ++i) {
        const std::string& key = all.properties[i].key;
        add(i, delimited() && is_bare_key(key) ? lark_literal(key) : constant(key), *all.properties[i].schema);
        spellings.push_back(delimited() ? key : dump_compact(key));
        if (!delimited()) spellings.push_back(single_quoted(key));
    }
    if (all.others != nullptr) {
        const std::string regex = delimited() ? R"(/[^\s:,{}\[\]<][^\n:,{}\[\]<]*/)" : R"(/"[^"\\\n]*"|'[^'\\\n]*'/)";
        add(all.properties.size(), other_key(regex, spellings), *all.others);
    }
    order.finish(comma(), R"("}")");
    return fmt::format(R"("{{" {}::0x0{})", order.member(), all.required == 0 ? R"( | "{" "}")" : "");
}

}  // namespace surefoot::format
