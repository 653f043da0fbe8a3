// Reads the part of Lark that describes plain text, and regexes, into the same graph as GBNF.

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "base/text.h"
#include "constraint/gbnf/gbnf.h"
#include "constraint/limits.h"
#include "constraint/regex/regex.h"

namespace surefoot {
namespace {

// The terminals of Lark's `common`.
std::optional<std::string> common_terminal(std::string_view name) {
    const std::string decimal = R"((\d+\.\d*|\.\d+))";
    const std::string exponent = R"([eE][+-]?\d+)";
    const std::string real = fmt::format(R"((\d+{0}|{1}({0})?))", exponent, decimal);
    const std::map<std::string_view, std::string> terminals{{"DIGIT", R"(\d)"},
                                                            {"HEXDIGIT", R"([\da-fA-F])"},
                                                            {"INT", R"(\d+)"},
                                                            {"SIGNED_INT", R"([+-]?\d+)"},
                                                            {"DECIMAL", decimal},
                                                            {"_EXP", exponent},
                                                            {"FLOAT", real},
                                                            {"SIGNED_FLOAT", "[+-]?" + real},
                                                            {"NUMBER", R"(\d+|)" + real},
                                                            {"SIGNED_NUMBER", R"([+-]?(\d+|)" + real + ")"},
                                                            {"ESCAPED_STRING", R"("([^"\\\n]|\\.)*")"},
                                                            {"LCASE_LETTER", "[a-z]"},
                                                            {"UCASE_LETTER", "[A-Z]"},
                                                            {"LETTER", "[a-zA-Z]"},
                                                            {"WORD", "[a-zA-Z]+"},
                                                            {"CNAME", R"([a-zA-Z_]\w*)"},
                                                            {"WS_INLINE", R"([ \t]+)"},
                                                            {"WS", R"([ \t\f\r\n]+)"},
                                                            {"CR", R"(\r)"},
                                                            {"LF", R"(\n)"},
                                                            {"NEWLINE", R"((\r?\n)+)"},
                                                            {"SH_COMMENT", R"(#[^\n]*)"},
                                                            {"CPP_COMMENT", R"(//[^\n]*)"},
                                                            {"SQL_COMMENT", R"(--[^\n]*)"},
                                                            {"C_COMMENT", R"(/\*([^*]|\*+[^*/])*\*+/)"}};
    const auto found = terminals.find(name);
    return found != terminals.end() ? std::optional(found->second) : std::nullopt;
}

class LarkParser : Cursor {
public:
    LarkParser(std::string_view source, std::string_view what) : Cursor(source, what) { add({}); }

    Expressions whole_regex() && { return rooted_at(regex(text)); }

    Expressions grammar() && {
        const std::size_t start = rule("start").expression;
        ignored_ = add({});
        Expression ignorable{.kind = Type::Choice};
        for (skip(true); !done(); skip(true)) {
            if (take("%import")) {
                imports();
            } else if (take("%ignore")) {
                in_terminal_ = true;
                ignorable.parts.push_back(add(choice(0)));
            } else {
                definition();
            }
            skip(false);
            if (!done() && peek() != '\n') fail("expected the end of the line");
        }
        if (!ignorable.parts.empty()) {
            const std::size_t one = add(std::move(ignorable));
            expressions_[ignored_] = {.kind = Type::Repeat, .parts = {one}};
        }
        for (const auto& [used, entry] : rules_) {
            at = entry.first_use;
            if (!entry.defined) fail(fmt::format("\"{}\" is not defined", used));
        }
        return rooted_at(start);
    }

private:
    using Type = Expression::Kind;

    struct Rule {
        std::size_t expression;
        std::size_t first_use;
        bool defined = false;
    };

    Expressions rooted_at(std::size_t start) {
        expressions_[0].parts = {start};
        return std::move(expressions_);
    }

    [[noreturn]] void refuse(std::string_view what) const {
        fail(fmt::format("{} is not supported in a tool's grammar", what), ErrorCode::Unsupported);
    }

    std::size_t add(Expression expression) {
        if (expressions_.size() == limits::grammar_rules)
            fail(fmt::format("it has more than {} parts", limits::grammar_rules), ErrorCode::TooLarge);
        expressions_.push_back(std::move(expression));
        return expressions_.size() - 1;
    }

    std::size_t repeat(std::size_t part, Repetition repetition) {
        return add({.kind = Type::Repeat, .parts = {part}, .repetition = repetition});
    }

    std::size_t characters(CharSet set) { return add({.kind = Type::Characters, .characters = std::move(set)}); }

    Rule& rule(std::string_view rule_name) {
        const auto known = rules_.find(rule_name);
        return known != rules_.end() ? known->second : rules_.emplace(rule_name, Rule{add({}), at}).first->second;
    }

    void define(std::string_view rule_name, Expression body) {
        Rule& defined = rule(rule_name);
        if (std::exchange(defined.defined, true)) fail(fmt::format("\"{}\" is defined twice", rule_name));
        expressions_[defined.expression] = std::move(body);
    }

    static bool is_terminal(std::string_view word) { return is_upper(word[word.size() > 1 && word[0] == '_' ? 1 : 0]); }

    void skip(bool lines) {
        for (;;) {
            at = std::min(text.find_first_not_of(lines ? " \t\r\n" : " \t\r", at), text.size());
            if (!take("#") && !take("//")) return;
            at = std::min(text.find('\n', at), text.size());
        }
    }

    // Moves only if the sign is there.
    bool next_is(std::string_view sign, bool lines = false) {
        const std::size_t before = at;
        skip(lines);
        if (take(sign)) return true;
        at = before;
        return false;
    }

    std::string_view name() {
        skip(false);
        const std::size_t start = at;
        while (std::isalnum(static_cast<unsigned char>(peek())) != 0 || peek() == '_' ||
               (peek() == '-' && peek(1) != '>'))
            ++at;
        if (at > start) return text.substr(start, at - start);
        if (peek() == '%') refuse("a directive other than %import and %ignore");
        if (contains("<@&~", std::string(1, peek()))) refuse(std::string(1, peek()));
        fail("expected a name, a string, a regex or a group");
    }

    std::size_t number() {
        skip(false);
        const std::optional<std::size_t> value = take_number();
        if (!value || *value > limits::regex_repeat) fail(fmt::format("expected a number to {}", limits::regex_repeat));
        return *value;
    }

    void imports() {
        if (name() != "common") refuse("an import from anything but common");
        const auto import_as = [this](std::string_view original, std::string_view alias) {
            const std::optional<std::string> source = common_terminal(original);
            if (!source) fail(fmt::format("common has no {}", original));
            define(alias, {.parts = {regex(*source)}});
        };
        if (take(".")) {
            const std::string_view original = name();
            return import_as(original, next_is("->") ? name() : original);
        }
        if (!next_is("(")) fail("expected common.NAME or common (NAME, NAME)");
        do {
            const std::string_view original = name();
            import_as(original, original);
        } while (next_is(","));
        if (!next_is(")")) fail("a ) is missing");
    }

    // The signs before a name, priorities and aliases shape only the parse tree.
    void definition() {
        take("!");
        take("?");
        const std::string_view defined = name();
        if (take(".")) {
            take("-");
            number();
        }
        if (next_is("[") || next_is("{") || next_is("::")) refuse("a rule with attributes or parameters");
        if (!next_is(":")) fail("expected a rule, as in name: \"text\"");
        in_terminal_ = is_terminal(defined);
        define(defined, choice(0));
    }

    Expression choice(std::size_t depth) {
        if (depth > limits::grammar_depth)
            fail(fmt::format("groups are nested more than {} deep", limits::grammar_depth), ErrorCode::TooLarge);
        Expression node{.kind = Type::Choice};
        do {
            node.parts.push_back(sequence(depth));
        } while (next_is("|", true));
        return node;
    }

    std::size_t sequence(std::size_t depth) {
        Expression node;
        for (skip(depth > 0); !done() && !contains("|)]\n", std::string(1, peek())); skip(depth > 0)) {
            if (take("->")) {
                name();
            } else if (const std::optional<Repetition> times = repetition()) {
                if (node.parts.empty()) fail("there is nothing to repeat");
                node.parts.back() = repeat(node.parts.back(), *times);
            } else {
                node.parts.push_back(atom(depth));
            }
        }
        return node.parts.size() == 1 ? node.parts[0] : add(std::move(node));
    }

    std::optional<Repetition> repetition() {
        if (!take("~")) return take_repetition(" \t");
        const std::size_t least = number();
        const std::size_t most = next_is("..") ? number() : least;
        if (most < least) fail("a repetition's minimum is above its maximum");
        return Repetition{least, most};
    }

    std::size_t atom(std::size_t depth) {
        if (const bool optional = take("["); optional || take("(")) {
            const std::size_t group = add(choice(depth + 1));
            if (!take(optional ? "]" : ")")) fail("a closing bracket is missing");
            return optional ? repeat(group, {0, 1}) : group;
        }
        if (take("\"")) return token(literal());
        if (take("/")) return token(slashed());
        const std::string_view used = name();
        return is_terminal(used) ? token(rule(used).expression) : rule(used).expression;
    }

    // What %ignore names may follow each terminal of a rule.
    std::size_t token(std::size_t terminal) { return in_terminal_ ? terminal : add({.parts = {terminal, ignored_}}); }

    std::size_t literal() {
        const std::u32string first = quoted();
        if (next_is("..")) {
            const std::u32string last = next_is("\"") ? quoted() : std::u32string();
            if (first.size() != 1 || last.size() != 1 || last < first) fail(R"(expected a range, as in "a".."z")");
            return characters(CharSet::of(first[0], last[0]));
        }
        const bool any_case = take("i");
        Expression node;
        for (const char32_t character : first) {
            CharSet set = CharSet::of(character);
            set.ignore_case = any_case;
            node.parts.push_back(characters(std::move(set)));
        }
        return add(std::move(node));
    }

    std::u32string quoted() {
        std::u32string value;
        while (!take("\"")) value += take("\\") ? escaped() : take_character();
        return value;
    }

    char32_t escaped() {
        const char32_t letter = take_character();
        if (const std::size_t index = std::u32string_view(U"\"\\/bfnrt").find(letter); index != std::string_view::npos)
            return static_cast<char32_t>("\"\\/\b\f\n\r\t"[index]);
        const std::optional<char32_t> value = take_hex(letter == 'x' ? 2 : letter == 'u' ? 4 : 8);
        if (!value || (letter != 'x' && letter != 'u' && letter != 'U')) fail("this escape is unknown");
        return *value;
    }

    std::size_t slashed() {
        const std::size_t start = at;
        while (!take("/")) {
            take("\\");
            take_character();
        }
        const std::string source(text.substr(start, at - 1 - start));
        const std::size_t begin = std::exchange(at, std::min(text.find_first_not_of("imslux", at), text.size()));
        return regex(at == begin ? source : fmt::format("(?{}:{})", text.substr(begin, at - begin), source));
    }

    std::size_t regex(std::string_view source) { return of_regex(parse_regex(source).root, true, true); }

    // An anchor says nothing where it stands at that end of the whole regex.
    std::size_t of_regex(const RegexNode& node, bool first, bool last) {
        using Node = RegexNode::Kind;
        if (node.kind == Node::Characters) return characters(node.characters);
        if (node.kind == Node::Repeat) return repeat(of_regex(node.parts[0], false, false), node.repetition);
        if ((node.kind == Node::Start && first) || (node.kind == Node::End && last)) return add({});
        if (node.kind == Node::Beyond) refuse(node.construct);
        if (node.kind != Node::Sequence && node.kind != Node::Choice)
            refuse("a lookahead, or an anchor in the middle,");
        const bool alternatives = node.kind == Node::Choice;
        Expression result{.kind = alternatives ? Type::Choice : Type::Sequence};
        for (const RegexNode& part : node.parts) {
            result.parts.push_back(of_regex(part, first, last && (alternatives || &part == &node.parts.back())));
            first = first && (alternatives || (part.kind == Node::Sequence && part.parts.empty()));
        }
        return add(std::move(result));
    }

    Expressions expressions_;
    std::map<std::string_view, Rule> rules_;
    std::size_t ignored_ = 0;
    bool in_terminal_ = false;
};

}  // namespace

Expressions parse_lark(std::string_view grammar) { return LarkParser(grammar, "the grammar").grammar(); }

Expressions expressions_of_regex(std::string_view regex) { return LarkParser(regex, "the regex").whole_regex(); }

}  // namespace surefoot
