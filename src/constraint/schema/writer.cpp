#include "constraint/schema/writer.h"

#include <algorithm>

#include <fmt/core.h>

#include "constraint/lark.h"
#include "constraint/limits.h"

namespace surefoot::schema {

Repetition practical(Repetition count) {
    constexpr std::size_t beyond_any_text = 1'000'000'000;
    return {std::min(count.min, beyond_any_text), count.max > beyond_any_text ? unbounded : count.max};
}

std::size_t reduced(std::size_t count, std::size_t taken) {
    return count == unbounded ? unbounded : count - std::min(count, taken);
}

std::string any_literal(const std::vector<std::string>& texts) {
    std::string body;
    for (const std::string& text : texts) body += (body.empty() ? "" : "|") + lark_literal(text);
    return body;
}

std::optional<std::string> Writer::write(const Json& schema) {
    const Symbol start = value({Term{&schema}});
    while (!unwritten_.empty()) {
        const auto [next, symbol] = std::move(unwritten_.back());
        unwritten_.pop_back();
        quoting_ = next.second;
        rules_.define(symbol, alternatives(rewriter_.expand(next.first)));
    }
    return rules_.lark(start);
}

std::optional<bool> Writer::asks_to_quote(const Terms& terms) const {
    if (!style_.grounded) return std::nullopt;
    const Json* asked = rewriter_.document().annotation(schemas_of(terms), "x-quote");
    return asked != nullptr ? std::optional(*asked == true) : std::nullopt;
}

Symbol Writer::value(const Terms& terms) {
    const std::optional<bool> asked = asks_to_quote(terms);
    const Quoting quoting{asked.value_or(quoting_.on), asked.has_value()};
    const auto [it, fresh] = values_.try_emplace({rewriter_.simplified(terms), quoting});
    if (fresh) {
        it->second = rules_.declare();
        unwritten_.emplace_back(*it);
    }
    return it->second;
}

Alternatives Writer::alternatives(const Shapes& shapes) {
    Alternatives result;
    std::set<std::size_t> seen;
    const auto add = [&](const std::optional<Symbol>& symbol) {
        if (symbol && seen.insert(symbol->id).second) result.push_back({*symbol});
    };
    std::vector<std::string> literals;
    const Quoting outer = quoting_;
    for (const Shape& shape : shapes) {
        const std::optional<bool> asked = outer.own ? std::nullopt : asks_to_quote(shape.sources);
        quoting_ = asked ? Quoting{*asked, true} : outer;
        for (const Json* listed : listed_values(shape)) {
            if (quoting_.on && listed->is_string()) quoted_choices_.insert(dump_compact(*listed));
            if (listed->is_structured()) {
                add(constant(*listed));
            } else {
                add_spellings(*listed, (shape.types & type::fraction) != 0, literals);
            }
        }
        if (shape.values) continue;
        if ((shape.types & type::number) != 0) add(number(shape));
        if ((shape.types & type::string) != 0) add(string(shape));
        if ((shape.types & type::array) != 0) add(array(shape));
        if ((shape.types & type::object) != 0) add(object(shape));
    }
    std::ranges::sort(literals);
    literals.erase(std::unique(literals.begin(), literals.end()), literals.end());
    if (!literals.empty()) add(rules_.terminal(any_literal(literals)));
    return result;
}

// A whole number is written plainly, and also with .0 unless the schema asks for an integer.
void Writer::add_spellings(const Json& scalar, bool with_point, std::vector<std::string>& spellings) const {
    const bool whole = type_of(scalar) == type::integer;
    if (!whole || with_point || !style_.one_spelling) spellings.push_back(dump_compact(scalar));
    if (!whole || (with_point && style_.one_spelling)) return;
    spellings.push_back(identity_of(scalar));
    if (with_point) spellings.push_back(identity_of(scalar) + ".0");
}

// Piece by piece: as one lexeme, a constant would hide the bracket with which another alternative starts.
Symbol Writer::constant(const Json& value) {
    if (!value.is_structured()) {
        std::vector<std::string> spellings;
        add_spellings(value, true, spellings);
        return rules_.terminal(any_literal(spellings));
    }
    std::vector<Symbol> sequence{rules_.literal(value.is_array() ? "[" : "{")};
    std::vector<Chain> members;
    for (const auto& entry : value.items()) {
        Symbol part = constant(entry.value());
        if (value.is_object()) {
            part = rules_.rule({{rules_.literal(dump_compact(entry.key())), rules_.literal(": "), part}});
            members.push_back({{part, true}});
        }
        if (sequence.size() > 1) sequence.push_back(comma_);
        sequence.push_back(part);
    }
    if (members.size() > 1 && members.size() <= Rules::most_tracked) {
        return rules_.interleaved(std::move(members), rules_.rule({}));
    }
    sequence.push_back(rules_.literal(value.is_array() ? "]" : "}"));
    return rules_.rule({std::move(sequence)});
}

Probe Writer::probed(const std::string& terminal) {
    if (const auto known = probes_.find(terminal); known != probes_.end()) return known->second;
    if (probes_.size() >= limits::regex_probes) return Probe::Unusable;
    return probes_[terminal] = probe(
               with_characters(fmt::format("start: {}\n", terminal.starts_with('%') ? terminal : "T\nT: " + terminal)));
}

}  // namespace surefoot::schema
