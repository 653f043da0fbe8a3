#include "chat/xml_arguments.h"

#include <algorithm>
#include <initializer_list>
#include <set>

#include <fmt/core.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "chat/schema_shape.h"
#include "constraint/lark.h"

namespace surefoot {
namespace {

constexpr std::string_view open_tag = "<parameter=";
constexpr std::string_view after_key = ">\n";
constexpr std::string_view close_tag = "\n</parameter>\n";

bool says_only(const Json& schema, std::initializer_list<std::string_view> keywords) {
    static const std::set<std::string_view> notes{"$defs",       "$schema",  "default", "definitions",
                                                  "description", "examples", "title"};
    if (!schema.is_object()) return schema == true;
    for (auto field = schema.begin(); field != schema.end(); ++field) {
        if (!notes.contains(field.key()) && std::ranges::count(keywords, field.key()) == 0) return false;
    }
    return true;
}

// The types that a schema names, and the values that it lists.
struct Admitted {
    std::set<std::string> types;
    std::vector<Json> listed;
    bool only_listed = true;
};

Admitted admitted_by(const Json& schema, const Json& root) {
    Admitted admitted;
    for (const Json* branch : branches_of(schema, root)) {
        if (!branch->is_object()) continue;
        const Json values =
            branch->contains("const") ? Json::array({branch->at("const")}) : branch->value("enum", Json::array());
        for (const Json& value : values) {
            admitted.listed.push_back(value);
            admitted.types.insert(value.type_name());
        }
        if (!values.empty() || !branch->contains("type")) continue;
        for (const Json& type : branch->at("type")) {
            if (type.is_string()) admitted.types.insert(type.get<std::string>());
            if (type == "null") admitted.listed.emplace_back();
            admitted.only_listed &= type == "null";
        }
    }
    admitted.only_listed &= !admitted.listed.empty();
    return admitted;
}

// A property's schema by itself. Nothing, when it points into its parent at more than the definitions.
std::optional<Schema> standalone(const Json& schema, const Json& root) {
    if (!schema.is_object()) return std::nullopt;
    Json whole = schema;
    for (const char* keyword : {"$schema", "$defs", "definitions"}) {
        if (root.contains(keyword) && !whole.contains(keyword)) whole[keyword] = root[keyword];
    }
    const std::string text = dump_compact(whole);
    if (contains(text, R"("$ref":"#")") || contains(text, R"("$ref":"#/properties)")) return std::nullopt;
    try {
        return Schema(whole);
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::string bare(const Json& value) { return value.is_string() ? value.get<std::string>() : dump_spaced(value); }

}  // namespace

XmlArguments::XmlArguments(const Json& schema) {
    exact_ = says_only(schema, {"type", "properties", "required", "additionalProperties"});
    std::set<std::string> declared;
    std::set<std::string> required;
    const bool branching = schema.contains("anyOf") || schema.contains("oneOf");
    const std::vector<const Json*> branches = branches_of(schema, schema);
    for (const Json* branch : branches) {
        if (!branch->is_object() || (branching && branch != &schema)) continue;
        for (const Json& key : branch->value("required", Json::array())) {
            if (key.is_string()) required.insert(key.get<std::string>());
        }
    }
    const auto add = [&](const std::string& key, const Json& property) {
        if (property == false || !declared.insert(key).second) return;
        lark_ += fmt::format(" ({}){}", add_parameter(key, property, schema), required.contains(key) ? "" : "?");
    };
    for (const Json* branch : branches) {
        if (!branch->is_object() || !branch->contains("properties")) continue;
        for (const auto& property : branch->at("properties").items()) add(property.key(), property.value());
    }
    exact_ &= std::ranges::includes(declared, required);
    for (const std::string& key : required) add(key, true);

    // Keys of the model's own choosing are offered where the schema asks for them, or names none.
    const Json others = schema.value("additionalProperties", Json(declared.empty()));
    if (others != false || schema.contains("patternProperties")) {
        lark_ += " any_parameter*";
        exact_ = false;
    }
}

std::string XmlArguments::add_parameter(const std::string& key, const Json& schema, const Json& root) {
    const Admitted admitted = admitted_by(schema, root);
    const bool may_be_string = admitted.types.empty() || admitted.types.contains("string");
    const Parameter& parameter = parameters_.emplace_back(
        Parameter{key, admitted.types == std::set<std::string>{"string"}, standalone(schema, root)});
    const std::string head = lark_literal(fmt::format("{}{}{}", open_tag, key, after_key));

    if (!may_be_string && parameter.schema) {
        exact_ &= parameter.schema->exact();
        return fmt::format("{} ({}) {}", head, parameter.schema->lark(), lark_literal(close_tag));
    }
    std::string options;
    for (const Json& value : admitted.listed) {
        if (!admitted.only_listed || !parameter.schema || parameter.schema->check(dump_spaced(value))) continue;
        options += (options.empty() ? "" : " | ") + lark_literal(bare(value).append(close_tag));
    }
    if (!options.empty()) return fmt::format("{} ({})", head, options);
    exact_ &= may_be_string && says_only(schema, {"type"});
    return head + " bare_value";
}

std::string XmlArguments::shared_rules() {
    return fmt::format("bare_value[lazy]: /(?s:.*)/ {}\nany_parameter: /<parameter=[^<>\\n]{{1,128}}>\\n/ bare_value\n",
                       lark_literal(close_tag));
}

std::string XmlArguments::write(const Json& arguments) {
    std::string text;
    for (const auto& argument : arguments.items()) {
        text += fmt::format("{}{}{}{}{}", open_tag, argument.key(), after_key, bare(argument.value()), close_tag);
    }
    return text;
}

// A bare value is JSON if it can be read as such and the schema agrees. Otherwise it is a string.
std::string XmlArguments::to_json(const Parameter* parameter, std::string_view raw) const {
    std::string as_string = dump_compact(std::string(raw));
    if (parameter != nullptr && parameter->only_string) return as_string;
    // Templates show earlier calls with Python's spellings, and models copy them.
    const std::string_view spelled = raw == "None" ? "null" : raw == "True" ? "true" : raw == "False" ? "false" : raw;
    try {
        if (parse_json(spelled, "a value").is_string()) return as_string;
    } catch (const Error&) {
        return as_string;
    }
    const bool judged = parameter != nullptr && parameter->schema;
    return judged && parameter->schema->check(spelled) && !parameter->schema->check(as_string) ? as_string
                                                                                               : std::string(spelled);
}

Arguments XmlArguments::read(std::string_view reply, std::size_t begin) const {
    Arguments arguments{.json = "{", .begin = begin, .end = reply.size()};
    std::size_t at = begin;
    while (reply.substr(at).starts_with(open_tag)) {
        const std::size_t key_end = reply.find(after_key, at);
        if (key_end == std::string_view::npos) return arguments;
        const std::string key(reply.substr(at + open_tag.size(), key_end - at - open_tag.size()));
        const auto known = std::ranges::find(parameters_, key, &Parameter::key);
        const Parameter* parameter = known != parameters_.end() ? &*known : nullptr;
        arguments.json += fmt::format("{}{}: ", arguments.places.empty() ? "" : ", ", dump_compact(key));

        const std::size_t value = key_end + after_key.size();
        const std::size_t value_end = reply.find(close_tag, value);
        if (value_end == std::string_view::npos) {
            if (parameter == nullptr || !parameter->only_string) return arguments;
            arguments.json += dump_compact(std::string(before_partial(reply.substr(value), close_tag)));
            arguments.json.pop_back();
            return arguments;
        }
        arguments.json += to_json(parameter, reply.substr(value, value_end - value));
        arguments.places.push_back({key, value, value_end});
        at = value_end + close_tag.size();
    }
    if (open_tag.starts_with(reply.substr(at))) return arguments;
    arguments.json += '}';
    arguments.end = at;
    arguments.complete = true;
    return arguments;
}

}  // namespace surefoot
