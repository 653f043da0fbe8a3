// What the passes turn a schema into: a list of Shapes, of which a value must fit one. A Shape has no logic left in it
// at its own level, so a grammar can be written from it directly. Its members and items stay Terms until they are
// needed.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "base/decimal.h"
#include "base/json_fwd.h"
#include "constraint/regex/cursor.h"

namespace surefoot::schema {

using Types = unsigned;
namespace type {
inline constexpr Types null = 1;
inline constexpr Types boolean = 2;
inline constexpr Types integer = 4;
inline constexpr Types fraction = 8;
inline constexpr Types string = 16;
inline constexpr Types array = 32;
inline constexpr Types object = 64;
inline constexpr Types number = integer | fraction;
inline constexpr Types any = 127;
}  // namespace type

Types type_of(const Json& value);

// Equal exactly for the values that JSON Schema calls equal.
std::string identity_of(const Json& value);

// A keyword of a subschema.
struct Place {
    const Json* schema = nullptr;
    std::string_view keyword;

    auto operator<=>(const Place&) const = default;
};

// A subschema that a value must satisfy or, if `negated`, fail.
struct Term {
    const Json* schema = nullptr;
    bool negated = false;
    // Set if the subschema is only a condition of this not, if or oneOf. It then declares no order of keys, and what
    // the mask cannot do for it is laid to that keyword.
    Place condition_of;

    bool is_condition() const { return condition_of.schema != nullptr; }
    Term opposite() const { return {schema, !negated, condition_of}; }
    auto key() const { return std::tuple(schema, negated, is_condition()); }
    bool operator==(const Term& other) const { return key() == other.key(); }
    bool operator<(const Term& other) const { return key() < other.key(); }

    static Term always();
    static Term never() { return always().opposite(); }
};

// A value must satisfy them all.
using Terms = std::vector<Term>;

// The subschemas that describe the value, which leaves out conditions and negations.
std::vector<const Json*> schemas_of(const Terms& terms);

struct Bound {
    Decimal value;
    bool open = false;
};

struct NumberShape {
    std::optional<Bound> low;
    std::optional<Bound> high;
    std::vector<const Json*> multiples;

    bool holds(const Decimal& value) const;
};

struct StringShape {
    struct Pattern {
        std::string_view regex;
        bool negated;
    };

    Repetition length;
    std::vector<Pattern> patterns;
    std::vector<std::string_view> formats;
};

struct ArrayShape {
    struct Contains {
        Term term;
        std::size_t count;
        Place place;
    };

    Repetition count;
    std::vector<Terms> prefix;
    Terms rest;
    bool unique = false;
    std::vector<Contains> contains;

    Terms& item(std::size_t index);
    void constrain_from(std::size_t index, const Term& term);
};

struct ObjectShape {
    struct Property {
        Terms terms;
        std::size_t mention = 0;  // the order in which keys were first named
        bool required = false;
        bool examined = false;  // whether `terms` have been looked into for a contradiction

        // The longest "properties" that declares the key, if any. Only keys of one list have an order among them.
        const Json* list = nullptr;
        std::size_t list_size = 0;
        std::size_t position = 0;
    };

    // One subschema's rules for the keys that are not in `properties`.
    struct Others {
        std::vector<std::pair<std::string_view, Term>> patterns;
        Term unmatched = Term::always();
    };

    Repetition count;
    std::map<std::string_view, Property> properties;

    std::vector<Others> others;
    Terms names;
};

// A keyword that waits until everything else is known, so that it splits the Shape as little as possible.
struct Deferred {
    Term term;
    std::string_view keyword;
    std::size_t next = 0;    // the entry of its value to go on with
    std::size_t chosen = 0;  // for oneOf, the branch that this Shape follows
};

struct Shape {
    Types types = type::any;

    std::optional<std::vector<const Json*>> values;  // if set, the only ones
    std::vector<const Json*> excluded;
    NumberShape number;
    StringShape string;
    ArrayShape array;
    ObjectShape object;

    Terms sources;
    std::vector<Deferred> deferred;
};

using Shapes = std::vector<Shape>;

}  // namespace surefoot::schema
