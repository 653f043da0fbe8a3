// Runs the passes of passes.h over a schema. Every result is exact or looser than the schema, never tighter, and the
// keywords that were loosened are recorded for the validator's sake.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "constraint/limits.h"
#include "constraint/schema/document.h"
#include "constraint/schema/shape.h"
#include "constraint/validator.h"

namespace surefoot::schema {

class Rewriter {
public:
    explicit Rewriter(const Document& document);

    const Document& document() const { return document_; }

    // The same terms with plain references followed, and without those that say nothing. Equal results stand for equal
    // sets of values.
    Terms simplified(const Terms& terms);

    // The Shapes of the values that satisfy all the terms.
    Shapes expand(const Terms& terms);

    // Those of `shape`'s values that also satisfy `term`. Keywords may be left deferred.
    Shapes apply(const Term& term, Shape shape);
    Shapes apply(const Term& term, Shapes shapes);

    // The types in which a value may fit `shape` and also satisfy `term`'s subschema.
    Types overlap(const Shape& shape, const Term& term);

    // The entry for a key, made on first use from the rules for other keys.
    ObjectShape::Property& property(ObjectShape& object, std::string_view name);
    bool matches(std::string_view regex, std::string_view text);

    // Whether a value passes everything in `shape` but its rules for members and items.
    bool admits(const Shape& shape, const Json& value);

    void loosen(const Term& term, std::string_view keyword);
    // For each source of the Shape that has the keyword.
    void loosen(const Shape& shape, std::string_view keyword);
    void loosen(const Place& place);
    const std::set<Place>& loosened() const { return loosened_; }

private:
    Shapes satisfy(const Term& term, Shape shape);
    Shapes refute(const Term& term, Shape shape);
    Shapes each(Shapes shapes, const std::function<Shapes(Shape)>& pass, const std::function<void()>& give_up);
    Shapes run_deferred(Shapes shapes);

    bool settle(Shape& shape);
    bool object_possible(ObjectShape& object);
    bool objects_overlap(const ObjectShape& a, const ObjectShape& b);
    bool possible(const Terms& terms);
    Terms terms_for(const ObjectShape& object, std::string_view name);
    bool passes(std::string_view keyword, const Json& argument, const Json& value);

    void spend(std::size_t work);
    bool tired() const { return work_ > budget_; }
    bool crowded(std::size_t count, const Shape& example) const;

    const Document& document_;
    std::size_t budget_;  // past it, whatever is not linear in the schema is left to the validator
    std::size_t work_ = 0;
    std::size_t validation_work_ = limits::validation_work;  // what is left for passes()
    std::size_t overlaps_ = 0;                               // questions asked; sixteen make a unit of work
    int lookahead_ = 0;  // how many questions deep; what is loosened there is not recorded
    std::set<Place> loosened_;
    std::map<Terms, bool> possible_;
    std::map<const Json*, Shapes> outlines_;
    std::map<std::string, Validator> checks_;
};

}  // namespace surefoot::schema
