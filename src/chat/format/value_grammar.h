// The grammar of a schema's values in a notation that is not JSON. It enforces types, keys, listed values, numbers and
// the lengths of arrays; the rest is left to the validator.
#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "chat/format/codec.h"
#include "constraint/schema/document.h"

namespace surefoot::format {

struct ObjectKeys {
    struct Property {
        std::string key;
        const Json* schema = nullptr;
    };

    std::vector<Property> properties;  // the required ones first
    std::size_t required = 0;
    const Json* others = nullptr;  // the schema of undeclared keys, where the model may add any
};

// The rules for an object's members in any order, each once. Their parameter has a bit for each member that stands.
class AnyOrder {
public:
    AnyOrder(const ObjectKeys& keys, LarkWriter& lark);

    // A way to write the property with this index, or an undeclared one past the last index. The rule `then` follows.
    void add(std::size_t index, const std::string& member, const std::string& then);
    // Writes the rules. `between` and `after` follow a member whose `then` is rest().
    void finish(const std::string& between, const std::string& after);

    // Names of rules with a parameter: one more member and all that follows, and what follows a member.
    const std::string& member() const { return member_; }
    const std::string& rest() const { return rest_; }
    // Conditions: no required member is missing, and another member is possible.
    const std::string& done() const { return done_; }
    const std::string& more() const { return more_; }

    static constexpr std::size_t most_tracked = 64;

private:
    LarkWriter& lark_;
    std::size_t tracked_;
    std::string member_;
    std::string rest_;
    std::string done_;
    std::string more_;
    std::vector<std::string> ways_;
};

// What the values of a schema may be.
struct Admitted {
    bool string = false;
    bool other = false;
    std::optional<std::vector<Json>> listed;  // all of them, where the schema lists them
};

class ValueGrammar {
public:
    ValueGrammar(const Json& root, Notation notation, SchemaOptions options, LarkWriter& lark);

    // Each function takes a subschema of this.
    const Json& root() const { return document_.root(); }

    std::string value(const Json& schema) { return value(schema, 0); }
    ObjectKeys keys(const Json& schema);
    Admitted admitted(const Json& schema) const;
    // The subschema by itself. Nothing, when it points into its parent at more than the definitions, or once
    // too many copies of those have been made.
    std::optional<Schema> standalone(const Json& schema) const;
    // Records that strings of this schema are written as free text.
    void leave_strings_free(const Json& schema);
    // A terminal for undeclared keys: those that match `regex` and are none of the declared `spellings`.
    std::string other_key(const std::string& regex, const std::vector<std::string>& spellings);

    // Whether all that was asked for so far is enforced in full.
    bool exact() const { return exact_; }

private:
    std::string value(const Json& schema, std::size_t depth);
    std::string of_type(std::string_view type, const Json& schema, std::size_t depth);
    std::string constant(const Json& value);
    std::string scalar(std::string_view type, const Json& schema);
    std::string string(const Json& schema);
    std::string array(const Json& schema, std::size_t depth);
    std::string object(const Json& schema, std::size_t depth);
    bool delimited() const { return notation_.kind == Notation::Kind::Delimited; }
    std::string comma() const;

    schema::Document document_;
    Notation notation_;
    SchemaOptions options_;
    LarkWriter& lark_;
    std::map<const Json*, std::string> rules_;
    std::deque<Json> unions_;  // for keys that several alternatives declare
    mutable std::size_t standalone_bytes_ = 0;
    bool exact_ = true;
};

}  // namespace surefoot::format
