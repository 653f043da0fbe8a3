#include "constraint/schema/rewriter.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "constraint/schema/passes.h"

namespace surefoot::schema {
namespace {

// Null for a keyword that the pass of a sibling reads.
const Pass* pass_for(std::string_view keyword) {
    static const auto index = [] {
        std::unordered_map<std::string_view, const Pass*> by_keyword;
        for (const auto passes : {value_passes(), container_passes(), logic_passes()}) {
            for (const Pass& pass : passes) by_keyword.emplace(pass.keyword, &pass);
        }
        return by_keyword;
    }();
    const auto it = index.find(keyword);
    return it == index.end() ? nullptr : it->second;
}

std::size_t weight_of(const Shape& shape) {
    return 1 + shape.object.properties.size() + shape.array.prefix.size() + shape.sources.size() / 8 +
           (shape.values ? shape.values->size() / 8 : 0);
}

}  // namespace

Term Step::condition(const Json& schema, bool holds) const { return {&schema, !holds, place()}; }

std::size_t Step::count(std::string_view sibling, std::size_t absent) const {
    const Clause* found = node.find(sibling);
    return found == nullptr ? absent : static_cast<std::size_t>(std::clamp(nearest_double(*found->value), 0.0, 1e18));
}

void append(Shapes& shapes, Shapes more) { std::ranges::move(more, std::back_inserter(shapes)); }

Shapes only(Shape shape) {
    Shapes shapes;
    shapes.push_back(std::move(shape));
    return shapes;
}

Rewriter::Rewriter(const Document& document) : document_(document), budget_(200000 + 100 * document.nodes().size()) {}

void Rewriter::spend(std::size_t work) {
    work_ += work;
    if (work_ / 16 <= budget_) return;
    throw Error(ErrorCode::TooLarge,
                "the schema's references and alternatives multiply past the limit: repeat fewer of them in place");
}

bool Rewriter::crowded(std::size_t count, const Shape& example) const {
    return tired() || count > 64 || (count > 8 && count * weight_of(example) > 2000);
}

Terms Rewriter::simplified(const Terms& terms) {
    Terms result;
    for (Term term : terms) {
        const Node* node = &document_.node(*term.schema);
        for (std::size_t hops = 0; hops < document_.reference_depth() && node->clauses.size() == 1; ++hops) {
            const Clause& clause = node->clauses[0];
            const bool plain = clause.keyword->name.starts_with('$') || clause.keyword->name == "allOf";
            if (!plain || clause.subschemas.size() != 1) break;
            term.schema = clause.subschemas[0];
            node = &document_.node(*term.schema);
        }
        if (node->clauses.empty() && (*term.schema == false) != term.negated) return {Term::never()};
        if (node->clauses.empty() || std::ranges::count(result, term) > 0) continue;
        // Recursive schemas can meet in ever new combinations.
        if (tired() && !result.empty()) {
            for (const Clause& clause : node->clauses) loosen(term, clause.keyword->name);
        } else {
            result.push_back(term);
        }
    }
    return result;
}

Shapes Rewriter::expand(const Terms& terms) {
    Shapes shapes(1);
    // A negation is cheapest once everything else is known.
    for (const bool negated : {false, true}) {
        for (const Term& term : terms) {
            if (term.negated == negated) shapes = apply(term, std::move(shapes));
        }
    }
    return run_deferred(std::move(shapes));
}

Shapes Rewriter::apply(const Term& term, Shapes shapes) {
    return each(
        std::move(shapes), [&](Shape shape) { return apply(term, std::move(shape)); },
        [&] {
            for (const Clause& clause : document_.node(*term.schema).clauses) loosen(term, clause.keyword->name);
        });
}

Shapes Rewriter::apply(const Term& term, Shape shape) {
    spend(weight_of(shape));
    if (document_.node(*term.schema).clauses.empty()) {
        return (*term.schema == false) == term.negated ? only(std::move(shape)) : Shapes{};
    }
    // This also ends a circle of references.
    if (std::ranges::count(shape.sources, term) > 0) return only(std::move(shape));
    const auto contradicts = [&](const Term& other) {
        return other.schema == term.schema && other.negated != term.negated;
    };
    if (!document_.circular() && std::ranges::any_of(shape.sources, contradicts)) return {};
    shape.sources.push_back(term);

    Shapes shapes = term.negated ? refute(term, std::move(shape)) : satisfy(term, std::move(shape));
    std::erase_if(shapes, [this](Shape& result) { return !settle(result); });
    return shapes;
}

// Runs a pass on each Shape, unless alternatives would multiply too far.
Shapes Rewriter::each(Shapes shapes, const std::function<Shapes(Shape)>& pass, const std::function<void()>& give_up) {
    if (shapes.size() == 1) return pass(std::move(shapes[0]));
    Shapes results;
    for (const Shape& shape : shapes) {
        append(results, pass(shape));
        if (results.size() > shapes.size() && crowded(results.size() / 2, shape)) {
            give_up();
            return shapes;
        }
    }
    return results;
}

Shapes Rewriter::satisfy(const Term& term, Shape shape) {
    const Node& node = document_.node(*term.schema);
    Shapes shapes = only(std::move(shape));
    for (const Clause& clause : node.clauses) {
        const Pass* pass = pass_for(clause.keyword->name);
        if (pass == nullptr) continue;
        const Step step{*this, term, node, clause};
        if (pass->narrow == nullptr) {
            shapes = each(
                std::move(shapes), [&](Shape one) { return pass->split(step, std::move(one)); },
                [&] { step.loosen(); });
            continue;
        }
        for (Shape& one : shapes) {
            if ((one.types & pass->types) != 0) pass->narrow(step, one);
        }
    }
    return shapes;
}

// A value fails a subschema by failing any one of its keywords.
Shapes Rewriter::refute(const Term& term, Shape shape) {
    const Node& node = document_.node(*term.schema);
    const Types contested = overlap(shape, term);
    Shapes shapes;
    for (const Clause& clause : node.clauses) {
        const Pass* pass = pass_for(clause.keyword->name);
        if (pass == nullptr || (contested & pass->types) == 0) continue;
        const Step step{*this, term, node, clause};
        Shape failing = shape;
        failing.types = contested & pass->types;
        if (pass->split == nullptr) pass->narrow(step, failing);
        for (Shape& way : pass->split == nullptr ? only(std::move(failing)) : pass->split(step, std::move(failing))) {
            if (settle(way)) shapes.push_back(std::move(way));
        }
        if (shapes.size() > 1 && crowded(shapes.size(), shape)) {
            step.loosen();
            return only(std::move(shape));
        }
    }
    shape.types &= ~contested;
    shapes.push_back(std::move(shape));
    return shapes;
}

Shapes Rewriter::run_deferred(Shapes shapes) {
    const std::size_t at_first = shapes.size();
    Shapes finished;
    std::ranges::reverse(shapes);
    while (!shapes.empty()) {
        Shape shape = std::move(shapes.back());
        shapes.pop_back();
        if (shape.deferred.empty()) {
            finished.push_back(std::move(shape));
            continue;
        }
        const Deferred task = shape.deferred.front();
        shape.deferred.erase(shape.deferred.begin());
        const Node& node = document_.node(*task.term.schema);
        const Step step{*this, task.term, node, *node.find(task.keyword)};

        spend(weight_of(shape));
        Shapes results = tired() ? Shapes{} : pass_for(task.keyword)->resume(step, task, shape);
        std::erase_if(results, [this](Shape& result) { return !settle(result); });
        const std::size_t total = finished.size() + shapes.size() + results.size();
        if (tired() || (results.size() > 1 && total > at_first && crowded(total - at_first, shape))) {
            step.loosen();
            results = only(std::move(shape));
        }
        std::move(results.rbegin(), results.rend(), std::back_inserter(shapes));
    }
    return finished;
}

void Rewriter::loosen(const Place& place) {
    if (lookahead_ == 0) loosened_.insert(place);
}

void Rewriter::loosen(const Term& term, std::string_view keyword) {
    loosen(term.is_condition() ? term.condition_of : Place{term.schema, keyword});
}

void Rewriter::loosen(const Shape& shape, std::string_view keyword) {
    loosen(Place{});  // the mask is not exact, even if no source is found to blame
    for (const Term& term : shape.sources) {
        const Clause* clause = document_.node(*term.schema).find(keyword);
        if (clause != nullptr) loosen(term, clause->keyword->name);
    }
}

}  // namespace surefoot::schema
