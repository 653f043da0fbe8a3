// The keywords of JSON Schema, drafts 4 to 2020-12: what each holds, what it does and when it exists.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"

namespace surefoot::schema {

enum class Draft : std::uint8_t { V4, V6, V7, V2019, V2020 };

// "draft-07" or "draft/2020-12", as in the URI of its meta-schema.
std::string_view name_of(Draft draft);
std::string meta_schema_of(Draft draft);

enum class Holds : std::uint8_t { Anything, Boolean, Number, Text, List, Schema, Schemas, SchemaOrList, NamedSchemas };

enum class Role : std::uint8_t {
    Note,       // constrains nothing
    Store,      // holds subschemas for references
    Assertion,  // constrains the value itself
    InPlace,    // applies subschemas to the same value
    Children,   // applies subschemas to its members, items or keys
};

struct Keyword {
    std::string_view name;
    Holds holds = Holds::Anything;
    Role role = Role::Note;
    Draft first = Draft::V4;
    Draft last = Draft::V2020;
    std::string_view needs;  // a sibling without which it has no effect

    bool fits(const Json& value) const;
    bool constrains() const { return role != Role::Note && role != Role::Store; }
};

std::span<const Keyword> all_keywords();
// Null for a name that no draft has.
const Keyword* find_keyword(std::string_view name);

// The subschemas in a keyword's value, each with the pointer that leads to it from that value.
struct Subschema {
    const Json* schema;
    std::string pointer;
};
std::vector<Subschema> subschemas(const Keyword& keyword, const Json& value);

}  // namespace surefoot::schema
