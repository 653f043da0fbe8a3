#include "constraint/schema/size.h"

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>

#include "base/decimal.h"
#include "base/error.h"
#include "base/json.h"
#include "constraint/limits.h"

namespace surefoot::schema {
namespace {

class Measure {
public:
    // `place` is the length of the value's JSON pointer and base URI, of which each subschema keeps a copy.
    void add(const Json& value, std::size_t depth, std::size_t place) {
        if (is_long_number(value)) add_long_number(value);
        if (value.is_boolean() || value.is_object())
            at_most(places_ += place, limits::schema_pointer_bytes,
                    "bytes in the paths of its parts: shorten its keys");
        if (!value.is_structured()) return;
        if (depth == limits::schema_depth) {
            throw Error(ErrorCode::TooLarge,
                        fmt::format("the schema is nested more than {} levels deep: move inner parts to \"$defs\"",
                                    limits::schema_depth));
        }
        if (value.is_array()) {
            for (const Json& item : value) add(item, depth + 1, place + 4);
            return;
        }
        const auto& members = value.get_ref<const Json::object_t&>();
        for (const auto& [name, inner] : members) {
            if ((name == "$id" || name == "id") && inner.is_string())
                place += inner.get_ref<const std::string&>().size();
            if (name == "patternProperties")
                at_most(key_patterns_ += inner.size(), limits::key_patterns, "entries in \"patternProperties\"");
            if (name == "properties") at_most(inner.size(), limits::subschemas, "properties in one object");
            if (name == "required") at_most(inner.size(), limits::subschemas, "required keys in one object");
        }
        for (const auto& [name, inner] : members) add(inner, depth + 1, place + 1 + name.size());
    }

private:
    static void at_most(std::size_t count, std::size_t limit, std::string_view what) {
        if (count > limit) throw Error(ErrorCode::TooLarge, fmt::format("the schema has more than {} {}", limit, what));
    }

    void add_long_number(const Json& value) {
        at_most(++long_numbers_, limits::long_numbers, "numbers that neither 64 bits nor a double can hold");
        const Decimal number = Decimal::of(value);
        at_most(std::max(number.digits.size(), static_cast<std::size_t>(std::abs(number.exponent))),
                limits::number_digits, fmt::format("digits in the number {:.24}", dump_compact(value)));
    }

    std::size_t places_ = 0;
    std::size_t key_patterns_ = 0;
    std::size_t long_numbers_ = 0;
};

}  // namespace

void require_within_limits(const Json& schema) { Measure().add(schema, 0, 0); }

}  // namespace surefoot::schema
