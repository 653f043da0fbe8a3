// The Writer's rules for arrays.

#include <algorithm>

#include <fmt/core.h>

#include "constraint/lark.h"
#include "constraint/schema/writer.h"

namespace surefoot::schema {

Symbol Writer::array(const Shape& shape) {
    const ArrayShape& array = shape.array;
    const Repetition count = practical(array.count);
    const bool unique = array.unique && count.max > 1;
    const auto distinct = unique ? distinct_items(array, count) : std::nullopt;
    if (unique && !distinct) rewriter_.loosen(shape, "uniqueItems");
    if (!distinct && array.contains.size() == 1 && array.prefix.empty() && array.contains[0].count <= 8 &&
        count == Repetition{array.contains[0].count, unbounded}) {
        return containing(array);
    }
    for (const ArrayShape::Contains& contains : array.contains) rewriter_.loosen(contains.place);
    if (distinct) return *distinct;

    // Built from the end: `rest` is what may follow once `length` items stand.
    const Symbol closing = rules_.literal("]");
    const auto item = [&](std::size_t i) { return value(i < array.prefix.size() ? array.prefix[i] : array.rest); };
    std::size_t length = std::min(std::max<std::size_t>(array.prefix.size(), 1), count.max);
    if (length == 0) return rules_.rule({{rules_.literal("["), closing}});
    const Symbol further = rules_.rule({{comma_, item(length)}});
    Symbol rest = rules_.rule({{further.repeated({reduced(count.min, length), reduced(count.max, length)}), closing}});
    while (length-- > 0) {
        Alternatives next{{length == 0 ? rules_.literal("[") : comma_, item(length), rest}};
        if (length >= count.min) next.push_back(length == 0 ? std::vector{next[0][0], closing} : std::vector{closing});
        rest = rules_.rule(std::move(next));
    }
    return rest;
}

// For items from a short list. A rule's parameter holds a bit for each value that has been used.
std::optional<Symbol> Writer::distinct_items(const ArrayShape& array, Repetition count) {
    if (!array.prefix.empty()) return std::nullopt;
    std::map<std::string, const Json*> values;
    for (const Shape& shape : rewriter_.expand(rewriter_.simplified(array.rest))) {
        if (!shape.values && (shape.types & ~(type::null | type::boolean)) != 0) return std::nullopt;
        for (const Json* value : listed_values(shape)) {
            if (value->is_number_float() || is_long_number(*value) || value->is_structured()) return std::nullopt;
            values.emplace(identity_of(*value), value);
        }
    }
    if (values.empty() || values.size() >= 64) return std::nullopt;
    if (count.min > values.size()) return rules_.rule({});

    std::string items;
    for (std::size_t bit = 0; const auto& [identity, value] : values) {
        items += fmt::format("{0}{1} rest::set_bit({2}) %if bit_clear({2})\n", bit == 0 ? "" : " | ",
                             lark_literal(dump_spaced(*value)), bit);
        ++bit;
    }
    return rules_.nested_grammar(
        fmt::format("%lark {{\nstart: \"[\" item::0x0{}\nitem::_ : {}"
                    "rest::_ : \", \" item::_ %if bit_count_lt(_, {})\n | \"]\" %if bit_count_ge(_, {})\n}}",
                    count.min == 0 ? R"( | "[" "]")" : "", items, std::min(count.max, values.size()), count.min));
}

Symbol Writer::containing(const ArrayShape& array) {
    Terms wanted = array.rest;
    wanted.push_back(array.contains[0].term);
    const Symbol item = value(array.rest);
    const Symbol next_match = rules_.rule({{rules_.rule({{item, comma_}}).repeated({}), value(wanted)}});
    const std::size_t more = array.contains[0].count - 1;
    return rules_.rule({{rules_.literal("["), next_match, rules_.rule({{comma_, next_match}}).repeated({more, more}),
                         rules_.rule({{comma_, item}}).repeated({}), rules_.literal("]")}});
}

}  // namespace surefoot::schema
