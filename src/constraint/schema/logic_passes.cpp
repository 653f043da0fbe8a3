// The passes for keywords that combine subschemas for one value.

#include <array>

#include "constraint/schema/passes.h"

namespace surefoot::schema {
namespace {

Shapes all_of(const Step& step, Shape shape) {
    Shapes shapes = only(std::move(shape));
    for (const Json* branch : step.clause.subschemas)
        shapes = step.rewriter.apply(step.inner(*branch), std::move(shapes));
    return shapes;
}

Shapes any_of(const Step& step, const Shape& shape) {
    Shapes shapes;
    for (const Json* branch : step.clause.subschemas) append(shapes, step.rewriter.apply(step.inner(*branch), shape));
    return shapes;
}

Shapes merge_all(const Step& step, Shape shape) {
    return step.negated() ? any_of(step, shape) : all_of(step, std::move(shape));
}

Shapes distribute_any(const Step& step, Shape shape) {
    return step.negated() ? all_of(step, std::move(shape)) : any_of(step, shape);
}

Shapes follow_reference(const Step& step, Shape shape) {
    if (step.clause.subschemas.empty()) step.loosen();
    return all_of(step, std::move(shape));
}

// Failing a oneOf is to match no branch, or two.
Shapes match_none_or_two(const Step& step, Shape shape) {
    const std::vector<const Json*>& branches = step.clause.subschemas;
    if (branches.size() > 8) {
        step.loosen();
        return only(std::move(shape));
    }
    Shapes shapes = all_of(step, shape);
    for (std::size_t second = 1; second < branches.size(); ++second) {
        const Shapes matching = step.rewriter.apply(step.condition(*branches[second], true), shape);
        for (std::size_t first = 0; first < second; ++first) {
            append(shapes, step.rewriter.apply(step.condition(*branches[first], true), matching));
        }
    }
    return shapes;
}

Shapes choose_one(const Step& step, Shape shape) {
    if (step.negated()) return match_none_or_two(step, std::move(shape));
    Shapes shapes;
    for (std::size_t i = 0; i < step.clause.subschemas.size(); ++i) {
        for (Shape& branch : step.rewriter.apply(step.inner(*step.clause.subschemas[i]), shape)) {
            branch.deferred.push_back({.term = step.term, .keyword = step.keyword(), .chosen = i});
            shapes.push_back(std::move(branch));
        }
    }
    return shapes;
}

void defer_rest(Shape& shape, Deferred task, std::size_t done) {
    task.next = done + 1;
    shape.deferred.insert(shape.deferred.begin(), task);
}

// Takes out of a oneOf's branch what the next branch that overlaps it would match too.
Shapes exclude_overlapping_branches(const Step& step, const Deferred& task, Shape shape) {
    for (std::size_t i = task.next; i < step.clause.subschemas.size(); ++i) {
        const Term other = step.condition(*step.clause.subschemas[i], false);
        if (i == task.chosen || step.rewriter.overlap(shape, other) == 0) continue;
        defer_rest(shape, task, i);
        return step.rewriter.apply(other, std::move(shape));
    }
    return only(std::move(shape));
}

void defer(const Step& step, Shape& shape) { shape.deferred.push_back({.term = step.term, .keyword = step.keyword()}); }

Shapes push_not_inwards(const Step& step, const Deferred& /*task*/, Shape shape) {
    return step.rewriter.apply(step.condition(step.value(), step.negated()), std::move(shape));
}

Shapes split_on_condition(const Step& step, const Deferred& /*task*/, Shape shape) {
    if (step.node.find("then") == nullptr && step.node.find("else") == nullptr) {
        return step.negated() ? Shapes{} : only(std::move(shape));
    }
    Shapes shapes;
    for (const bool holds : {true, false}) {
        const Clause* outcome = step.node.find(holds ? "then" : "else");
        Shapes side = step.rewriter.apply(step.condition(step.value(), holds), shape);
        const Json& consequence = outcome != nullptr ? *outcome->value : *Term::always().schema;
        append(shapes, step.rewriter.apply(step.inner(consequence), std::move(side)));
    }
    return shapes;
}

// The objects that have the key, and that meet or, if the term is negated, miss what depends on it.
Shapes with_key(const Step& step, Shape shape, const std::string& name, const Json& dependent) {
    shape.types &= type::object;
    require(step, shape, name);
    if (!dependent.is_array()) return step.rewriter.apply(step.inner(dependent), std::move(shape));
    Shapes shapes;
    for (const Json& other : dependent) {
        if (!other.is_string()) continue;
        const auto& key = other.get_ref<const std::string&>();
        if (step.negated()) {
            constrain(step, shapes.emplace_back(shape), key, Term::never());
        } else {
            require(step, shape, key);
        }
    }
    return step.negated() ? shapes : only(std::move(shape));
}

Shapes split_on_key(const Step& step, const Deferred& task, Shape shape) {
    const auto& entries = step.value().get_ref<const Json::object_t&>();
    if (task.next == entries.size() || (shape.types & type::object) == 0) return only(std::move(shape));
    const auto& [name, dependent] = *(entries.begin() + static_cast<std::ptrdiff_t>(task.next));
    defer_rest(shape, task, task.next);
    Shapes shapes = with_key(step, shape, name, dependent);
    constrain(step, shape, name, Term::never());
    shapes.push_back(std::move(shape));
    return shapes;
}

Shapes break_a_dependency(const Step& step, Shape shape) {
    if (step.value().size() > 8) {
        step.loosen();
        return only(std::move(shape));
    }
    Shapes shapes;
    for (const auto& [name, dependent] : step.value().get_ref<const Json::object_t&>()) {
        append(shapes, with_key(step, shape, name, dependent));
    }
    return shapes;
}

constexpr auto logic_table = std::to_array<Pass>({
    {"$ref", type::any, nullptr, follow_reference},
    {"$dynamicRef", type::any, nullptr, follow_reference},
    {"$recursiveRef", type::any, nullptr, follow_reference},
    {"allOf", type::any, nullptr, merge_all},
    {"anyOf", type::any, nullptr, distribute_any},
    {"oneOf", type::any, nullptr, choose_one, exclude_overlapping_branches},
    {"not", type::any, defer, nullptr, push_not_inwards},
    {"if", type::any, defer, nullptr, split_on_condition},
    {"dependencies", type::object, defer, break_a_dependency, split_on_key},
    {"dependentRequired", type::object, defer, break_a_dependency, split_on_key},
    {"dependentSchemas", type::object, defer, break_a_dependency, split_on_key},
});

}  // namespace

std::span<const Pass> logic_passes() { return logic_table; }

}  // namespace surefoot::schema
