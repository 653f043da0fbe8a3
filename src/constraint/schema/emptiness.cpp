// The Rewriter's questions about Shapes: whether one is empty, and whether two overlap. In doubt a Shape is taken to
// have values, which can only make the mask looser.

#include <algorithm>

#include "base/text.h"
#include "constraint/schema/rewriter.h"

namespace surefoot::schema {
namespace {

constexpr int deepest_lookahead = 3;

class Descent {
public:
    explicit Descent(int& depth) : depth_(++depth) {}
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;
    ~Descent() { --depth_; }

private:
    int& depth_;
};

bool within(const Repetition& range, std::size_t size) { return range.min <= size && size <= range.max; }

bool apart(const Repetition& a, const Repetition& b) { return std::max(a.min, b.min) > std::min(a.max, b.max); }

bool same(const Json& a, const Json& b) {
    if (is_numeric(a) && is_numeric(b) && !(a.type() == b.type() && a.is_number()))
        return Decimal::of(a) == Decimal::of(b);
    return a.is_structured() && b.is_structured() ? identity_of(a) == identity_of(b) : a == b;
}

Types types_without_room(const Shape& shape) {
    const NumberShape& number = shape.number;
    const bool no_number =
        number.low && number.high && number.low->value >= number.high->value && !number.holds(number.low->value);
    return (no_number ? type::number : 0) | (apart(shape.string.length, {}) ? type::string : 0) |
           (apart(shape.array.count, {}) ? type::array : 0) | (apart(shape.object.count, {}) ? type::object : 0);
}

}  // namespace

// Drops the types and values that the rest of the Shape rules out. False if nothing is left.
bool Rewriter::settle(Shape& shape) {
    shape.types &= ~types_without_room(shape);
    if ((shape.types & type::object) != 0 && !object_possible(shape.object)) shape.types &= ~type::object;
    if (shape.values) {
        spend(shape.values->size() * (1 + shape.excluded.size()) / 64);
        std::erase_if(*shape.values, [&](const Json* value) { return !admits(shape, *value); });
        Types present = 0;
        for (const Json* value : *shape.values) present |= type_of(*value);
        // Whether a whole number may be written as 1.0 depends on the fraction bit.
        shape.types &= (present & type::integer) != 0 ? present | type::fraction : present;
    }
    return shape.types != 0;
}

bool Rewriter::object_possible(ObjectShape& object) {
    std::size_t required = 0;
    for (auto& [name, property] : object.properties) {
        if (!property.required) continue;
        ++required;
        if (!property.examined && !possible(property.terms)) return false;
        property.examined = true;
    }
    return required <= object.count.max;
}

// Contradictions come from several terms together. A single one is left for the grammar's own pruning.
bool Rewriter::possible(const Terms& terms) {
    const Descent descent(lookahead_);
    const Terms simple = simplified(terms);
    if (simple.empty() || (simple.size() == 1 && !simple[0].negated)) return true;
    if (simple[0] == Term::never()) return false;
    if (const auto known = possible_.find(simple); known != possible_.end()) return known->second;
    if (lookahead_ > deepest_lookahead || tired()) return true;
    const bool answer = !expand(simple).empty();
    return possible_[simple] = answer;
}

Types Rewriter::overlap(const Shape& shape, const Term& term) {
    if (!outlines_.contains(term.schema)) {
        if (lookahead_ > deepest_lookahead) return shape.types;
        const Descent descent(lookahead_);
        Shapes outline = apply({term.schema, false, term.condition_of}, Shape{});
        outlines_.emplace(term.schema, std::move(outline));
    }
    Types contested = 0;
    for (const Shape& other : outlines_.at(term.schema)) {
        if (++overlaps_ % 16 == 0) spend(1);
        Types common = shape.types & other.types & ~contested;
        if (common == 0) continue;
        if (shape.values || other.values) {
            const Shape& listing = shape.values ? shape : other;
            const Shape& rest = shape.values ? other : shape;
            spend(listing.values->size() * (rest.values ? rest.values->size() : 1) / 64);
            Types shared = 0;
            for (const Json* value : *listing.values) {
                const auto equal = [&](const Json* candidate) { return same(*value, *candidate); };
                if ((!rest.values || std::ranges::any_of(*rest.values, equal)) && admits(rest, *value)) {
                    shared |= is_numeric(*value) ? type::number : type_of(*value);
                }
            }
            common &= shared;
        }
        if (apart(shape.string.length, other.string.length)) common &= ~type::string;
        if (apart(shape.array.count, other.array.count)) common &= ~type::array;
        if ((common & type::object) != 0 && !objects_overlap(shape.object, other.object)) common &= ~type::object;
        contested |= common;
    }
    return contested;
}

bool Rewriter::objects_overlap(const ObjectShape& a, const ObjectShape& b) {
    for (const ObjectShape* side : {&a, &b}) {
        for (const auto& [name, property] : side->properties) {
            if (!property.required) continue;
            spend(1);
            Terms terms = terms_for(a, name);
            for (const Term& term : terms_for(b, name)) terms.push_back(term);
            if (!possible(terms)) return false;
        }
    }
    return !apart(a.count, b.count);
}

Terms Rewriter::terms_for(const ObjectShape& object, std::string_view name) {
    if (const auto it = object.properties.find(name); it != object.properties.end()) return it->second.terms;
    Terms terms;
    for (const ObjectShape::Others& others : object.others) {
        const std::size_t before = terms.size();
        for (const auto& [regex, term] : others.patterns) {
            if (matches(regex, name)) terms.push_back(term);
        }
        if (terms.size() == before) terms.push_back(others.unmatched);
    }
    return terms;
}

ObjectShape::Property& Rewriter::property(ObjectShape& object, std::string_view name) {
    const auto it = object.properties.lower_bound(name);
    if (it != object.properties.end() && it->first == name) return it->second;
    ObjectShape::Property fresh{.terms = terms_for(object, name), .mention = object.properties.size()};
    return object.properties.emplace_hint(it, name, std::move(fresh))->second;
}

bool Rewriter::admits(const Shape& shape, const Json& value) {
    if ((shape.types & type_of(value)) == 0) return false;
    if (std::ranges::any_of(shape.excluded, [&](const Json* other) { return same(value, *other); })) return false;
    if (is_numeric(value)) {
        return shape.number.holds(Decimal::of(value)) &&
               std::ranges::all_of(shape.number.multiples,
                                   [&](const Json* factor) { return passes("multipleOf", *factor, value); });
    }
    if (value.is_structured()) return within(value.is_array() ? shape.array.count : shape.object.count, value.size());
    if (!value.is_string()) return true;
    const auto& text = value.get_ref<const std::string&>();
    return within(shape.string.length, characters_in(text)) &&
           std::ranges::all_of(shape.string.patterns,
                               [&](const auto& pattern) { return matches(pattern.regex, text) != pattern.negated; }) &&
           std::ranges::all_of(shape.string.formats,
                               [&](std::string_view format) { return passes("format", format, value); });
}

bool Rewriter::matches(std::string_view regex, std::string_view text) { return passes("pattern", regex, text); }

// The validator answers, so that the mask cannot disagree with it.
bool Rewriter::passes(std::string_view keyword, const Json& argument, const Json& value) {
    spend(1);
    const std::string key = std::string(keyword) + dump_compact(argument);
    auto it = checks_.find(key);
    if (it == checks_.end()) {
        const Json schema = {{"$schema", meta_schema_of(document_.draft())}, {keyword, argument}};
        it = checks_.emplace(key, Validator(schema)).first;
    }
    return it->second.accepts(value, validation_work_);
}

}  // namespace surefoot::schema
