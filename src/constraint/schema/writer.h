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

// How the grammar departs from the schema's own meaning. The defaults depart in nothing.
struct Style {
    bool closed = false;        // an object that declares keys gets no others, unless its schema asks for them
    bool any_order = false;     // required keys need not keep their order
    bool grounded = false;      // there is a text: `x-quote` counts, and dates name the terminal below
    bool quote = false;         // free strings are passages, unless `x-quote` says otherwise
    bool one_spelling = false;  // a listed 7 is not also 7.0
};

// Terminals that depend on the text, and are defined for each request.
inline constexpr std::string_view passage_terminal = "PASSAGE";  // the inside of a JSON string
inline constexpr std::string_view dated_terminal = "DATED";      // a JSON string that starts with a year

class Writer {
public:
    explicit Writer(Rewriter& rewriter, Style style = {}) : rewriter_(rewriter), style_(style) {}

    // A Lark expression, or nothing if no value satisfies the schema. Only the two terminals above are left undefined.
    std::optional<std::string> write(const Json& schema);

    bool names_passages() const { return names_passages_; }
    const std::set<std::string>& quoted_choices() const { return quoted_choices_; }
    bool names_years() const { return names_years_; }

private:
    // Keys that the same patterns match.
    struct KeyClass {
        std::string terminal;
        std::set<std::string_view> patterns;
    };

    // Whether a value's strings are passages, and whether the value's own subschema says so or an outer one.
    struct Quoting {
        bool on = false;
        bool own = false;

        auto operator<=>(const Quoting&) const = default;
    };
    using Value = std::pair<Terms, Quoting>;

    // writer.cpp
    std::optional<bool> asks_to_quote(const Terms& terms) const;
    Symbol value(const Terms& terms);
    Alternatives alternatives(const Shapes& shapes);
    void add_spellings(const Json& scalar, bool with_point, std::vector<std::string>& spellings) const;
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
    bool stays_open(const Shape& shape, std::size_t keys) const;
    Symbol in_order(const Chain& chain, Symbol other, Repetition count);
    Alternatives other_members(const Shape& shape, const Shapes& names);
    std::string key_terminal(const Shapes& names);
    std::vector<KeyClass> key_classes(const Shape& shape, const std::string& keys, std::set<std::string_view>& ignored);

    Rewriter& rewriter_;
    Style style_;
    Rules rules_;
    std::map<Value, Symbol> values_;
    std::vector<std::pair<Value, Symbol>> unwritten_;
    Quoting quoting_{style_.grounded && style_.quote};  // of the value being written
    bool names_passages_ = false;
    bool names_years_ = false;
    std::set<std::string> quoted_choices_;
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
