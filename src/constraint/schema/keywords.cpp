#include "constraint/schema/keywords.h"

#include <array>
#include <unordered_map>

#include "base/decimal.h"
#include "base/json.h"
#include "constraint/outline.h"

namespace surefoot::schema {
namespace {

using enum Draft;
using enum Holds;
using enum Role;

constexpr auto keywords = std::to_array<Keyword>({
    {"$anchor", Text},
    {"$comment", Text},
    {"$defs", NamedSchemas, Store},
    {"$dynamicAnchor", Text},
    {"$dynamicRef", Text, InPlace, V2020},
    {"$id", Text},
    {"$recursiveAnchor"},
    {"$recursiveRef", Text, InPlace, V2019, V2019},
    {"$ref", Text, InPlace},
    {"$schema", Text},
    {"$vocabulary"},
    {"additionalItems", Schema, Children, V4, V2019},
    {"additionalProperties", Schema, Children},
    {"allOf", Schemas, InPlace},
    {"anyOf", Schemas, InPlace},
    {"const", Anything, Assertion, V6},
    {"contains", Schema, Children, V6},
    {"contentEncoding", Text, Assertion, V7, V7},
    {"contentMediaType", Text, Assertion, V7, V7},
    {"contentSchema", Schema, Store},
    {"default"},
    {"definitions", NamedSchemas, Store},
    {"dependencies", NamedSchemas, InPlace},
    {"dependentRequired", NamedSchemas, InPlace, V2019},
    {"dependentSchemas", NamedSchemas, InPlace, V2019},
    {"deprecated", Boolean},
    {"description", Text},
    {"discriminator"},
    {"else", Schema, InPlace, V7, V2020, "if"},
    {"enum", List, Assertion},
    {"example"},
    {"examples", List},
    {"exclusiveMaximum", Anything, Assertion},
    {"exclusiveMinimum", Anything, Assertion},
    {"format", Text, Assertion},
    {"id", Text},
    {"if", Schema, InPlace, V7},
    {"items", SchemaOrList, Children},
    {"maxContains", Number, Assertion, V2019, V2020, "contains"},
    {"maxItems", Number, Assertion},
    {"maxLength", Number, Assertion},
    {"maxProperties", Number, Assertion},
    {"maximum", Number, Assertion},
    {"minContains", Number, Assertion, V2019, V2020, "contains"},
    {"minItems", Number, Assertion},
    {"minLength", Number, Assertion},
    {"minProperties", Number, Assertion},
    {"minimum", Number, Assertion},
    {"multipleOf", Number, Assertion},
    {"not", Schema, InPlace},
    {"nullable", Boolean},
    {"oneOf", Schemas, InPlace},
    {"pattern", Text, Assertion},
    {"patternProperties", NamedSchemas, Children},
    {"prefixItems", Schemas, Children, V2020},
    {"properties", NamedSchemas, Children},
    {"propertyNames", Schema, Children, V6},
    {"readOnly", Boolean},
    {"required", List, Assertion},
    {"then", Schema, InPlace, V7, V2020, "if"},
    {"title", Text},
    {"type", Anything, Assertion},
    {"unevaluatedItems", Schema, Children, V2019},
    {"unevaluatedProperties", Schema, Children, V2019},
    {"uniqueItems", Boolean, Assertion},
    {"writeOnly", Boolean},
});

bool is_schema(const Json& value) { return value.is_object() || value.is_boolean(); }

}  // namespace

std::string_view name_of(Draft draft) {
    constexpr std::array names{"draft-04", "draft-06", "draft-07", "draft/2019-09", "draft/2020-12"};
    return names.at(static_cast<std::size_t>(draft));
}

std::string meta_schema_of(Draft draft) {
    const std::string path = "://json-schema.org/" + std::string(name_of(draft)) + "/schema";
    return draft < V2019 ? "http" + path + "#" : "https" + path;
}

bool Keyword::fits(const Json& value) const {
    switch (holds) {
        case Anything: return true;
        case Boolean: return value.is_boolean();
        case Number: return is_numeric(value);
        case Text: return value.is_string();
        case List:
        case Schemas: return value.is_array();
        case Schema: return is_schema(value);
        case SchemaOrList: return is_schema(value) || value.is_array();
        case NamedSchemas: return value.is_object();
    }
    return false;
}

std::span<const Keyword> all_keywords() { return keywords; }

const Keyword* find_keyword(std::string_view name) {
    static const auto index = [] {
        std::unordered_map<std::string_view, const Keyword*> by_name;
        for (const Keyword& keyword : keywords) by_name.emplace(keyword.name, &keyword);
        return by_name;
    }();
    const auto it = index.find(name);
    return it == index.end() ? nullptr : it->second;
}

std::vector<Subschema> subschemas(const Keyword& keyword, const Json& value) {
    if (keyword.holds < Schema || !keyword.fits(value)) return {};
    if (keyword.holds != NamedSchemas && is_schema(value)) return {{&value, ""}};
    std::vector<Subschema> found;
    for (const auto& entry : value.items()) {
        if (is_schema(entry.value())) found.push_back({&entry.value(), pointer_to("", entry.key())});
    }
    return found;
}

}  // namespace surefoot::schema
