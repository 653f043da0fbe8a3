// The passes for keywords that say something about the value itself.

#include <algorithm>
#include <array>
#include <unordered_set>

#include "constraint/schema/passes.h"

namespace surefoot::schema {
namespace {

Types types_named(const Json& name) {
    Types types = 0;
    if (name.is_array()) {
        for (const Json& entry : name) types |= types_named(entry);
    }
    static const std::map<std::string, Types> names{
        {"null", type::null},     {"boolean", type::boolean}, {"integer", type::integer}, {"number", type::number},
        {"string", type::string}, {"array", type::array},     {"object", type::object}};
    const auto it = name.is_string() ? names.find(name.get_ref<const std::string&>()) : names.end();
    return it == names.end() ? types : it->second;
}

void keep_types(const Step& step, Shape& shape) {
    shape.types &= step.negated() ? ~types_named(step.value()) : types_named(step.value());
}

void keep_values(const Step& step, Shape& shape) {
    std::vector<const Json*> listed;
    if (step.keyword() == "const") {
        listed.push_back(&step.value());
    } else {
        for (const Json& value : step.value()) listed.push_back(&value);
    }
    if (step.negated()) {
        shape.excluded.insert(shape.excluded.end(), listed.begin(), listed.end());
    } else if (!shape.values) {
        shape.values = std::move(listed);
    } else {
        std::unordered_set<std::string> allowed;
        for (const Json* value : listed) allowed.insert(identity_of(*value));
        std::erase_if(*shape.values, [&](const Json* value) { return !allowed.contains(identity_of(*value)); });
    }
}

void bound_number(const Step& step, Shape& shape) {
    if (!is_numeric(step.value())) {  // draft 4's flag, which its sibling reads
        if (step.negated()) shape.types = 0;
        return;
    }
    const bool lower = step.keyword().ends_with("inimum");
    const Clause* flag = step.node.find(lower ? "exclusiveMinimum" : "exclusiveMaximum");
    const bool open = step.keyword().starts_with("exclusive") || (flag != nullptr && *flag->value == true);
    const Bound bound{Decimal::of(step.value()), open != step.negated()};
    const bool raises = lower != step.negated();
    std::optional<Bound>& current = raises ? shape.number.low : shape.number.high;
    if (current && bound.value == current->value) {
        current->open = current->open || bound.open;
    } else if (!current || raises == (bound.value > current->value)) {
        current = bound;
    }
}

Repetition& size_of(Shape& shape, std::string_view keyword) {
    if (keyword.ends_with("Length")) return shape.string.length;
    return keyword.ends_with("Items") ? shape.array.count : shape.object.count;
}

void bound_size(const Step& step, Shape& shape) {
    Repetition& size = size_of(shape, step.keyword());
    const std::size_t limit = step.count(step.keyword(), 0);
    if (step.keyword().starts_with("max")) {
        size = step.negated() ? Repetition{std::max(size.min, limit + 1), size.max}
                              : Repetition{size.min, std::min(size.max, limit)};
    } else if (!step.negated()) {
        size.min = std::max(size.min, limit);
    } else if (limit == 0) {
        shape.types = 0;
    } else {
        size.max = std::min(size.max, limit - 1);
    }
}

void add_pattern(const Step& step, Shape& shape) {
    shape.string.patterns.push_back({step.value().get_ref<const std::string&>(), step.negated()});
}

void leave_to_validator(const Step& step, Shape& /*shape*/) { step.loosen(); }

void add_format(const Step& step, Shape& shape) {
    if (step.negated()) {
        step.loosen();
    } else {
        shape.string.formats.emplace_back(step.value().get_ref<const std::string&>());
    }
}

void add_multiple(const Step& step, Shape& shape) {
    if (step.negated()) {
        step.loosen();
    } else {
        shape.number.multiples.push_back(&step.value());
    }
}

constexpr auto value_table = std::to_array<Pass>({
    {"type", type::any, keep_types},
    {"const", type::any, keep_values},
    {"enum", type::any, keep_values},
    {"minimum", type::number, bound_number},
    {"maximum", type::number, bound_number},
    {"exclusiveMinimum", type::number, bound_number},
    {"exclusiveMaximum", type::number, bound_number},
    {"multipleOf", type::number, add_multiple},
    {"minLength", type::string, bound_size},
    {"maxLength", type::string, bound_size},
    {"minItems", type::array, bound_size},
    {"maxItems", type::array, bound_size},
    {"minProperties", type::object, bound_size},
    {"maxProperties", type::object, bound_size},
    {"pattern", type::string, add_pattern},
    {"format", type::string, add_format},
    {"contentEncoding", type::string, leave_to_validator},
    {"contentMediaType", type::string, leave_to_validator},
    {"maxContains", type::array, leave_to_validator},
});

}  // namespace

std::span<const Pass> value_passes() { return value_table; }

}  // namespace surefoot::schema
