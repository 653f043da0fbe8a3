#include <algorithm>
#include <cctype>
#include <map>

#include <fmt/core.h>

#include "constraint/gbnf/gbnf.h"
#include "constraint/limits.h"

namespace surefoot {
namespace {

using Kind = Expression::Kind;

bool is_name_byte(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '_'; }

class Parser : Cursor {
public:
    explicit Parser(std::string_view source) : Cursor(source, "the grammar") {}

    bool at_rule() {
        const std::size_t start = at;
        skip_space();
        const bool named = !name().empty();
        skip_space();
        const bool found = named && take("::=");
        at = start;
        return found;
    }

    Expressions parse() {
        rule("root");
        for (skip_space(); !done(); skip_space()) {
            if (!at_rule()) fail("expected a rule, as in name ::= \"text\"");
            const std::string_view defined = name();
            if (rule(defined).defined) fail(fmt::format("the rule \"{}\" is defined twice", defined));
            rule(defined).defined = true;
            skip_space();
            take("::=");
            Expression body = choice(0);
            expressions_[rule(defined).expression] = std::move(body);
        }
        for (const auto& [used, entry] : rules_) {
            at = entry.first_use;
            if (!entry.defined) fail(fmt::format("the rule \"{}\" is not defined", used));
        }
        return std::move(expressions_);
    }

private:
    struct Rule {
        std::size_t expression;
        std::size_t first_use;
        bool defined = false;
    };

    Rule& rule(std::string_view rule_name) {
        const auto it = rules_.find(rule_name);
        if (it != rules_.end()) return it->second;
        return rules_.emplace(rule_name, Rule{add({}), at - std::min(at, rule_name.size())}).first->second;
    }

    std::size_t add(Expression expression) {
        if (expressions_.size() == limits::grammar_rules) {
            fail(fmt::format("it has more than {} parts", limits::grammar_rules), ErrorCode::TooLarge);
        }
        expressions_.push_back(std::move(expression));
        return expressions_.size() - 1;
    }

    // A rule ends where the next begins, so a line end is a space like any other.
    void skip_space() {
        while (std::isspace(static_cast<unsigned char>(peek())) != 0 || peek() == '#') {
            at = peek() == '#' ? std::min(text.find_first_of("\r\n", at), text.size()) : at + 1;
        }
    }

    std::string_view name() {
        const std::size_t start = at;
        while (is_name_byte(peek())) ++at;
        return text.substr(start, at - start);
    }

    Expression choice(std::size_t depth) {
        if (depth > limits::grammar_depth) {
            fail(fmt::format("groups are nested more than {} deep", limits::grammar_depth), ErrorCode::TooLarge);
        }
        Expression node{.kind = Kind::Choice};
        do {
            node.parts.push_back(sequence(depth));
        } while (take("|"));
        return node;
    }

    std::size_t sequence(std::size_t depth) {
        Expression node;
        for (skip_space(); !done() && peek() != '|' && peek() != ')' && !at_rule(); skip_space()) {
            if (const auto repetition = take_repetition(" \t")) {
                if (node.parts.empty()) fail("there is nothing to repeat");
                node.parts.back() =
                    add({.kind = Kind::Repeat, .parts = {node.parts.back()}, .repetition = *repetition});
            } else {
                node.parts.push_back(atom(depth));
            }
        }
        return node.parts.size() == 1 ? node.parts[0] : add(std::move(node));
    }

    std::size_t atom(std::size_t depth) {
        if (take("\"")) return literal();
        if (take("[")) return characters(bracketed());
        if (take(".")) return characters(CharSet::everything());
        if (peek() == '<' || peek() == '!') return add({.kind = Kind::OneToken, .token = token()});
        if (take("(")) {
            Expression group = choice(depth + 1);
            if (!take(")")) fail("a ) is missing");
            return add(std::move(group));
        }
        const std::string_view used = name();
        if (used.empty()) fail("expected a string, a character class, a group or the name of a rule");
        return rule(used).expression;
    }

    std::size_t characters(CharSet set) { return add({.kind = Kind::Characters, .characters = std::move(set)}); }

    std::size_t literal() {
        Expression node;
        while (!take("\"")) node.parts.push_back(characters(CharSet::of(character())));
        return add(std::move(node));
    }

    CharSet bracketed() {
        CharSet set{.negated = take("^")};
        while (!take("]")) {
            const char32_t first = character();
            const char32_t last = peek(1) != ']' && take("-") ? character() : first;
            if (last < first) fail("this range runs backwards");
            set.add(first, last);
        }
        return set;
    }

    char32_t character() {
        if (!take("\\")) return take_character();
        if (take("t")) return '\t';
        if (take("n")) return '\n';
        if (take("r")) return '\r';
        if (std::ispunct(static_cast<unsigned char>(peek())) != 0) return take_character();
        for (const auto& [letter, digits] : {std::pair("x", 2U), {"u", 4U}, {"U", 8U}}) {
            if (!take(letter)) continue;
            if (const auto value = take_hex(digits)) return *value;
            break;
        }
        fail(R"(unknown escape; there are \t, \n, \r, \xHH, \uHHHH and \UHHHHHHHH)");
    }

    std::string token() {
        const bool negated = take("!");
        if (take("<[")) {
            const auto id = take_number();
            if (!id || !take("]>")) fail("expected a token's id, as in <[1000]>");
            return fmt::format("<[{}{}]>", negated ? "^" : "", *id);
        }
        if (negated) fail("a token is negated only by its id, as in !<[1000]>");
        const std::size_t start = at;
        at = std::min(text.find_first_of("<> \t\r\n", at + 1), text.size());
        if (at == start + 1 || !take(">")) fail("expected a token, as in <|im_start|> or <[1000]>");
        return std::string(text.substr(start, at - start));
    }

    Expressions expressions_;
    std::map<std::string_view, Rule> rules_;
};

}  // namespace

bool is_gbnf(std::string_view grammar) { return Parser(grammar).at_rule(); }

Expressions parse_gbnf(std::string_view grammar) { return Parser(grammar).parse(); }

}  // namespace surefoot
