// The passes for keywords about an object's members and an array's items.

#include <algorithm>
#include <array>
#include <set>

#include "constraint/schema/passes.h"

namespace surefoot::schema {
namespace {

// The keys and items that some subschemas have rules for.
struct Covered {
    std::set<std::string_view> names;
    ObjectShape::Others others;
    std::size_t items = 0;
    bool all_names = false;
    bool certain = true;  // false if some of it is covered for some values only

    void add(const Node& node) {
        if (const Clause* properties = node.find("properties")) {
            for (const auto& entry : properties->value->get_ref<const Json::object_t&>()) names.insert(entry.first);
        }
        if (const Clause* patterns = node.find("patternProperties")) {
            for (const auto& entry : patterns->value->get_ref<const Json::object_t&>()) {
                others.patterns.emplace_back(entry.first, Term::always());
            }
        }
        for (const char* keyword : {"prefixItems", "items"}) {
            const Clause* list = node.find(keyword);
            if (list != nullptr && list->value->is_array()) items = std::max(items, list->value->size());
        }
    }

    bool has(Rewriter& rewriter, std::string_view name) const {
        return names.contains(name) || std::ranges::any_of(others.patterns, [&](const auto& pattern) {
                   return rewriter.matches(pattern.first, name);
               });
    }
};

Covered covered_by_siblings(const Step& step) {
    Covered covered;
    covered.add(step.node);
    return covered;
}

// What "unevaluated" keywords leave alone: everything that a subschema for the same value may have evaluated.
Covered covered_in_place(const Step& step) {
    Covered covered;
    std::set<const Node*> seen{&step.node};
    for (std::vector<const Node*> stack{&step.node}; !stack.empty();) {
        const Node& node = *stack.back();
        stack.pop_back();
        covered.add(node);
        for (const Clause& clause : node.clauses) {
            const std::string_view name = clause.keyword->name;
            const bool inherited = name == step.keyword() && &node != &step.node;
            const bool unknown = name.starts_with('$') && clause.subschemas.empty();
            const bool every_item = name == "additionalItems" || (name == "items" && !clause.value->is_array());
            if (inherited || unknown || name == "additionalProperties") covered.all_names = true;
            if (inherited || unknown || every_item || name == "contains") covered.items = unbounded;
            if (name == "contains") covered.certain = false;
            if (clause.keyword->role != Role::InPlace || name == "not") continue;
            covered.certain = covered.certain && (name == "allOf" || name == "$ref") && !unknown;
            for (const Json* inner : clause.subschemas) {
                const Node* next = &step.rewriter.document().node(*inner);
                if (seen.insert(next).second) stack.push_back(next);
            }
        }
    }
    return covered;
}

void constrain_other_keys(const Step& step, Shape& shape, Covered covered) {
    for (const std::string_view name : covered.names) step.rewriter.property(shape.object, name);
    covered.others.unmatched = step.inner(step.value());
    for (const auto& [name, property] : shape.object.properties) {
        if (!covered.has(step.rewriter, name)) constrain(step, shape, name, covered.others.unmatched);
    }
    shape.object.others.push_back(std::move(covered.others));
}

// Many serializers sort keys. The sign of that is an alphabetical "properties" beside a "required" in another order.
bool order_was_lost(const Step& step) {
    const auto& properties = step.value().get_ref<const Json::object_t&>();
    const Clause* required = step.node.find("required");
    if (required == nullptr || !std::ranges::is_sorted(properties, {}, &Json::object_t::value_type::first))
        return false;
    return !std::is_sorted(required->value->begin(), required->value->end());
}

void declare_properties(const Step& step, Shape& shape) {
    const bool unordered = order_was_lost(step);
    std::size_t position = 0;
    for (const auto& [name, schema] : step.value().get_ref<const Json::object_t&>()) {
        constrain(step, shape, name, step.inner(schema));
        ObjectShape::Property& property = step.rewriter.property(shape.object, name);
        if (step.term.is_condition() || property.list_size >= step.value().size()) continue;
        property.list = unordered ? &schema : &step.value();
        property.list_size = step.value().size();
        property.position = position++;
    }
}

void add_wrong_member(const Step& step, Shapes& shapes, Shape shape, std::string_view name, const Json& schema) {
    require(step, shape, name);
    constrain(step, shape, name, step.inner(schema));
    shapes.push_back(std::move(shape));
}

// Past this many copies of a Shape's keys, a negation is not worth writing out.
bool too_wide(const Step& step, const Shape& shape, std::size_t copies) {
    const bool wide = copies * (shape.object.properties.size() + shape.array.prefix.size() + 1) > 20000;
    if (wide) step.loosen();
    return wide;
}

Shapes break_a_property(const Step& step, Shape shape) {
    if (too_wide(step, shape, step.value().size())) return only(std::move(shape));
    Shapes shapes;
    for (const auto& [name, schema] : step.value().get_ref<const Json::object_t&>()) {
        add_wrong_member(step, shapes, shape, name, schema);
    }
    return shapes;
}

void require_keys(const Step& step, Shape& shape) {
    for (const Json& name : step.value()) {
        if (name.is_string()) require(step, shape, name.get_ref<const std::string&>());
    }
}

Shapes omit_a_key(const Step& step, Shape shape) {
    if (too_wide(step, shape, step.value().size())) return only(std::move(shape));
    Shapes shapes;
    for (const Json& name : step.value()) {
        if (!name.is_string()) continue;
        constrain(step, shapes.emplace_back(shape), name.get_ref<const std::string&>(), Term::never());
    }
    return shapes;
}

void close_object(const Step& step, Shape& shape) { constrain_other_keys(step, shape, covered_by_siblings(step)); }

// Exact only where the Shape lists every key that it allows.
Shapes add_a_foreign_key(const Step& step, Shape shape) {
    if (step.value() == true) return {};
    const bool closed = std::ranges::any_of(shape.object.others, [](const ObjectShape::Others& others) {
        return others.patterns.empty() && *others.unmatched.schema == false;
    });
    if (!closed || too_wide(step, shape, shape.object.properties.size())) {
        step.loosen();
        shape.object.count.min = std::max<std::size_t>(shape.object.count.min, 1);
        return only(std::move(shape));
    }
    const Covered covered = covered_by_siblings(step);
    Shapes shapes;
    for (const auto& [name, property] : shape.object.properties) {
        if (!covered.has(step.rewriter, name)) add_wrong_member(step, shapes, shape, name, step.value());
    }
    return shapes;
}

void constrain_matching_keys(const Step& step, Shape& shape) {
    ObjectShape::Others others;
    for (const auto& [regex, schema] : step.value().get_ref<const Json::object_t&>()) {
        others.patterns.emplace_back(regex, step.inner(schema));
        for (const auto& [name, property] : shape.object.properties) {
            if (step.rewriter.matches(regex, name)) constrain(step, shape, name, step.inner(schema));
        }
    }
    shape.object.others.push_back(std::move(others));
}

void constrain_names(const Step& step, Shape& shape) { shape.object.names.push_back(step.inner(step.value())); }

void close_unevaluated_keys(const Step& step, Shape& shape) {
    const Covered covered = covered_in_place(step);
    if (!covered.certain) step.loosen();
    if (!covered.all_names) constrain_other_keys(step, shape, covered);
}

void close_unevaluated_items(const Step& step, Shape& shape) {
    const Covered covered = covered_in_place(step);
    if (!covered.certain) step.loosen();
    if (covered.items != unbounded) shape.array.constrain_from(covered.items, step.inner(step.value()));
}

// "items" is a list or one schema; "prefixItems" and "additionalItems" are the other half of each.
void constrain_items(const Step& step, Shape& shape) {
    if (!step.value().is_array()) {
        shape.array.constrain_from(covered_by_siblings(step).items, step.inner(step.value()));
        return;
    }
    for (std::size_t i = 0; i < step.value().size(); ++i) shape.array.item(i).push_back(step.inner(step.value()[i]));
}

Shapes break_an_item(const Step& step, Shape shape) {
    if (!step.value().is_array()) {
        const std::size_t skipped = covered_by_siblings(step).items;
        if (skipped > 0) step.loosen();
        shape.array.count.min = std::max(shape.array.count.min, skipped + 1);
        shape.array.contains.push_back({step.inner(step.value()), 1, step.place()});
        return only(std::move(shape));
    }
    if (step.value().size() > 64) {
        step.loosen();
        return only(std::move(shape));
    }
    Shapes shapes(step.value().size(), shape);
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        shapes[i].array.count.min = std::max(shape.array.count.min, i + 1);
        shapes[i].array.item(i).push_back(step.inner(step.value()[i]));
    }
    return shapes;
}

void require_contained(const Step& step, Shape& shape) {
    const std::size_t count = step.count("minContains", 1);
    if (step.negated() && count == 1) {
        shape.array.constrain_from(0, step.inner(step.value()));
    } else if (step.negated() && count == 0) {
        shape.types = 0;
    } else if (step.negated()) {
        step.loosen();
    } else if (count > 0) {
        shape.array.count.min = std::max(shape.array.count.min, count);
        shape.array.contains.push_back({step.inner(step.value()), count, step.place()});
    }
}

void require_unique(const Step& step, Shape& shape) {
    if (!step.negated()) {
        shape.array.unique = shape.array.unique || step.value() == true;
    } else if (step.value() == true) {
        shape.array.count.min = std::max<std::size_t>(shape.array.count.min, 2);
        step.loosen();
    } else {
        shape.types = 0;
    }
}

// Some member or item fails the keyword, but which one cannot be said.
Shapes require_any_child(const Step& step, Shape shape) {
    step.loosen();
    Repetition& count = shape.types == type::array ? shape.array.count : shape.object.count;
    count.min = std::max<std::size_t>(count.min, 1);
    return only(std::move(shape));
}

constexpr auto container_table = std::to_array<Pass>({
    {"properties", type::object, declare_properties, break_a_property},
    {"required", type::object, require_keys, omit_a_key},
    {"additionalProperties", type::object, close_object, add_a_foreign_key},
    {"patternProperties", type::object, constrain_matching_keys, require_any_child},
    {"propertyNames", type::object, constrain_names, require_any_child},
    {"unevaluatedProperties", type::object, close_unevaluated_keys, require_any_child},
    {"items", type::array, constrain_items, break_an_item},
    {"prefixItems", type::array, constrain_items, break_an_item},
    {"additionalItems", type::array, constrain_items, break_an_item},
    {"unevaluatedItems", type::array, close_unevaluated_items, require_any_child},
    {"contains", type::array, require_contained},
    {"uniqueItems", type::array, require_unique},
});

}  // namespace

std::span<const Pass> container_passes() { return container_table; }

void require(const Step& step, Shape& shape, std::string_view name) {
    step.rewriter.property(shape.object, name).required = true;
}

void constrain(const Step& step, Shape& shape, std::string_view name, const Term& term) {
    ObjectShape::Property& property = step.rewriter.property(shape.object, name);
    property.terms.push_back(term);
    property.examined = false;
}

}  // namespace surefoot::schema
