// The Writer's terminals: listed values, numbers and strings.

#include <algorithm>

#include <fmt/core.h>

#include "base/error.h"
#include "constraint/regex/terminal.h"
#include "constraint/schema/formats.h"
#include "constraint/schema/numbers.h"
#include "constraint/schema/writer.h"

namespace surefoot::schema {
namespace {

std::vector<std::string> excluded_of(const Shape& shape, Types types) {
    std::vector<std::string> texts;
    for (const Json* value : shape.excluded) {
        if ((type_of(*value) & types) != 0) texts.push_back(identity_of(*value));
    }
    return texts;
}

// For 0.01 it is 2. Nothing for a factor that is no such power of ten.
std::optional<std::size_t> decimal_places(const Decimal& factor) {
    if (factor.digits != "1" || factor.exponent > 0) return std::nullopt;
    return static_cast<std::size_t>(factor.places());
}

// llguidance's JSON compiler reckons in doubles.
bool fits_double(const Decimal& number) { return number.digits.size() <= 15 && number.exponent < 15; }

// One of the conditions on a string, and the keywords to blame if it has to be left out.
struct Condition {
    std::string lark;
    std::vector<std::string_view> keywords;
};

}  // namespace

std::vector<const Json*> Writer::listed_values(const Shape& shape) {
    for (const Json* value : shape.excluded) {
        if (shape.values || (shape.types & type_of(*value) & (type::array | type::object)) == 0) continue;
        for (const char* keyword : {"const", "enum"}) rewriter_.loosen(shape, keyword);
    }
    if (!shape.values) {
        static const Json constants = {nullptr, true, false};
        std::vector<const Json*> values;
        for (const Json& constant : constants) {
            if (rewriter_.admits(shape, constant)) values.push_back(&constant);
        }
        return values;
    }
    if ((shape.types & (type::array | type::object)) == 0) return *shape.values;
    for (const Term& source : shape.sources) {
        for (const Clause& clause : rewriter_.document().node(*source.schema).clauses) {
            const std::string_view name = clause.keyword->name;
            if (clause.keyword->role == Role::Children || name == "required" || name == "uniqueItems" ||
                name.starts_with("depend")) {
                rewriter_.loosen(source, name);
            }
        }
    }
    return *shape.values;
}

std::optional<Symbol> Writer::number(const Shape& shape) {
    NumberSpelling spelling{.whole = (shape.types & type::fraction) == 0};
    if ((shape.types & type::integer) == 0) rewriter_.loosen(shape, "type");
    const std::vector<std::string> excluded = excluded_of(shape, type::number);

    bool other_factor = false;
    for (const Json* factor : shape.number.multiples) {
        const auto places = decimal_places(Decimal::of(*factor));
        spelling.places = std::min(spelling.places, places.value_or(unbounded));
        other_factor = other_factor || !places;
    }
    const std::string regex = number_regex(shape.number, spelling);
    if (regex.empty()) return std::nullopt;
    if (other_factor && !spelling.whole) rewriter_.loosen(shape, "multipleOf");
    if (!excluded.empty() && (other_factor || !spelling.whole)) {
        for (const char* keyword : {"const", "enum"}) rewriter_.loosen(shape, keyword);
    }
    if (other_factor) {
        if (auto symbol = multiple(shape, spelling.whole)) return symbol;
        rewriter_.loosen(shape, "multipleOf");
    }
    if (excluded.empty()) return rules_.terminal("/" + regex + "/");
    const std::string terminal = fmt::format("/{}/ & ~({})", regex, any_literal(excluded));
    return probed(terminal) == Probe::Empty ? std::nullopt : std::optional(rules_.terminal(terminal));
}

// Only llguidance's own JSON compiler can write remainders.
std::optional<Symbol> Writer::multiple(const Shape& shape, bool whole) {
    const NumberShape& number = shape.number;
    const Json& factor = *number.multiples[0];
    if (number.multiples.size() > 1 || !fits_double(Decimal::of(factor)) || (whole && type_of(factor) != type::integer))
        return std::nullopt;
    Json schema = {{"x-guidance", {{"whitespace_flexible", false}}},
                   {"type", whole ? "integer" : "number"},
                   {"multipleOf", factor}};
    for (const bool low : {true, false}) {
        const std::optional<Bound>& bound = low ? number.low : number.high;
        if (!bound) continue;
        if (!fits_double(bound->value)) return std::nullopt;
        const char* open = low ? "exclusiveMinimum" : "exclusiveMaximum";
        const char* closed = low ? "minimum" : "maximum";
        schema[bound->open ? open : closed] = bound->value.nearest_double();
    }
    const std::string expression = "%json " + dump_compact(schema);
    return probed(expression) == Probe::Usable ? std::optional(rules_.nested_grammar(expression)) : std::nullopt;
}

std::string Writer::strings(const Shape& shape) {
    std::vector<Condition> conditions;
    Repetition possible;
    bool simple = true;
    for (const auto& [regex, negated] : shape.string.patterns) {
        const auto terminal = pattern_terminal(regex);
        if (!terminal || !terminal->lacks.empty()) rewriter_.loosen(shape, "pattern");
        if (!terminal || (negated && !terminal->lacks.empty())) continue;
        conditions.push_back({negated ? "~(" + terminal->lark + ")" : terminal->lark, {"pattern"}});
        simple = simple && terminal->simple;
        if (!negated) possible = terminal->length;
    }
    for (const std::string_view name : shape.string.formats) {
        const Format& format = *find_format(name);
        if (!format.exact) rewriter_.loosen(shape, "format");
        if (!format.terminal.empty()) conditions.push_back({format.terminal, {"format"}});
    }
    const Repetition length = practical(shape.string.length);
    if (length.min > possible.min || length.max < possible.max) {
        conditions.push_back({strings_of(plain_character, length), {"minLength", "maxLength"}});
    }
    if (const auto excluded = excluded_of(shape, type::string); !excluded.empty()) {
        conditions.push_back({"~(" + any_literal(excluded) + ")", {"const", "enum"}});
    }

    // What llguidance cannot manage together is left out, from the last condition on.
    for (;; conditions.pop_back()) {
        const bool positive = std::ranges::any_of(conditions, [](const Condition& c) { return c.lark[0] != '~'; });
        std::string body = positive ? "" : strings_of(plain_character, {});
        for (const Condition& condition : conditions) body += (body.empty() ? "" : " & ") + condition.lark;
        const bool certain = conditions.empty() || (simple && positive && conditions.size() == 1);
        const Probe verdict = certain ? Probe::Usable : probed(body);
        if (verdict != Probe::Unusable) return verdict == Probe::Usable ? body : "";
        for (const std::string_view keyword : conditions.back().keywords) rewriter_.loosen(shape, keyword);
    }
}

std::optional<Symbol> Writer::string(const Shape& shape) {
    const StringShape& string = shape.string;
    const bool free = string.patterns.empty() && string.formats.empty();
    const bool plain = free && shape.excluded.empty();
    std::string body = plain ? strings_of(any_character, practical(string.length)) : strings(shape);
    if (body.empty()) return std::nullopt;

    const auto is_date = [](std::string_view format) { return format.starts_with("date"); };
    if (quoting_.on && (free || quoting_.own)) {
        const std::string passage = fmt::format(R"("\""{}"\"")", passage_terminal);
        body = plain && string.length == Repetition{} ? passage : passage + " & " + body;
        names_passages_ = true;
    } else if (style_.grounded && !quoting_.own && std::ranges::any_of(string.formats, is_date)) {
        body += fmt::format(" & {}", dated_terminal);
        names_years_ = true;
    }
    return rules_.terminal(body);
}

std::optional<Terminal> pattern_terminal(std::string_view regex) {
    try {
        return json_string_terminal(parse_regex(regex).root);
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace surefoot::schema
