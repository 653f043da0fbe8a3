// One small pass for each keyword. A pass narrows a Shape to the values that satisfy the keyword or, under a negated
// term, to those that fail it. Where it cannot say that exactly it says less, and calls Step::loosen().
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "constraint/schema/rewriter.h"

namespace surefoot::schema {

// One keyword of one term.
struct Step {
    Rewriter& rewriter;
    const Term& term;
    const Node& node;
    const Clause& clause;

    bool negated() const { return term.negated; }
    std::string_view keyword() const { return clause.keyword->name; }
    const Json& value() const { return *clause.value; }

    // A subschema that must hold. Under a negated term, it is the one that must fail.
    Term inner(const Json& schema) const { return {&schema, term.negated, term.condition_of}; }
    // A subschema that is only tested.
    Term condition(const Json& schema, bool holds) const;
    Place place() const { return term.is_condition() ? term.condition_of : Place{term.schema, keyword()}; }
    void loosen() const { rewriter.loosen(place()); }
    // The value of this keyword or of a sibling, as a count.
    std::size_t count(std::string_view sibling, std::size_t absent) const;
};

struct Pass {
    std::string_view keyword;
    Types types = type::any;  // values of other types always satisfy the keyword

    // For an outcome that is one Shape, and for one that is several. With both, `split` is for the negated keyword.
    void (*narrow)(const Step&, Shape&) = nullptr;
    Shapes (*split)(const Step&, Shape) = nullptr;
    // Runs what the other two put in Shape::deferred.
    Shapes (*resume)(const Step&, const Deferred&, Shape) = nullptr;
};

std::span<const Pass> value_passes();
std::span<const Pass> container_passes();
std::span<const Pass> logic_passes();

void require(const Step& step, Shape& shape, std::string_view name);
void constrain(const Step& step, Shape& shape, std::string_view name, const Term& term);
void append(Shapes& shapes, Shapes more);
Shapes only(Shape shape);

}  // namespace surefoot::schema
