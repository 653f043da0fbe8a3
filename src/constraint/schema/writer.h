// Writes the Shapes of a schema as a Lark grammar.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "constraint/regex/terminal.h"
#include "constraint/schema/probe.h"
#include "constraint/schema/rewriter.h"
#include "constraint/schema/rules.h"

namespace surefoot::schema {

class Writer {
public:
    explicit Writer(Rewriter& rewriter) : rewriter_(rewriter) {}

    // A self-contained Lark expression, or nothing if no value satisfies the schema.
    std::optional<std::string> write(const Json& schema);

private:
    // Keys that the same patterns match.
    struct KeyClass {
        std::string terminal;
        std::set<std::string_view> patterns;
    };

    // writer.cpp
    Symbol value(const Terms& terms);
    Alternatives alternatives(const Shapes& shapes);
    Symbol constant(const Json& value);
    Probe probed(const std::string& terminal);

    // scalar_writer.cpp
    std::vector<const Json*> listed_values(const Shape& shape);
    std::optional<Symbol> number(const Shape& shape);
    std::optional<Symbol> multiple(const Shape& shape, bool whole);
    // The body of a terminal, with each string in its one spelling. Empty if no string fits.
    std::string strings(const Shape& shape);
    std::optional<Symbol> string(const Shape& shape);

    // array_writer.cpp
    Symbol array(const Shape& shape);
    std::optional<Symbol> distinct_items(const ArrayShape& array, Repetition count);
    Symbol containing(const ArrayShape& array);

    // object_writer.cpp
    Symbol object(const Shape& shape);
    bool allows_key(const Shapes& names, std::string_view name);
    Symbol member(Symbol key, const Terms& terms);
    Symbol in_order(const Chain& chain, Symbol other, Repetition count);
    Alternatives other_members(const Shape& shape, const Shapes& names);
    std::string key_terminal(const Shapes& names);
    std::vector<KeyClass> key_classes(const Shape& shape, const std::string& keys, std::set<std::string_view>& ignored);

    Rewriter& rewriter_;
    Rules rules_;
    std::map<Terms, Symbol> values_;
    std::vector<std::pair<Terms, Symbol>> unwritten_;
    std::map<std::string, Probe> probes_;
    Symbol comma_ = rules_.literal(", ");
};

// The counts that llguidance can take. No text reaches a larger maximum.
Repetition practical(Repetition count);

// What is left of a count, which may be unbounded.
std::size_t reduced(std::size_t count, std::size_t taken);

// Nothing for a regex that only the validator can read.
std::optional<Terminal> pattern_terminal(std::string_view regex);

// "a" | "b", for a terminal.
std::string any_literal(const std::vector<std::string>& texts);

}  // namespace surefoot::schema
