#include <set>
#include <utility>

#include <fmt/core.h>

#include "constraint/gbnf/gbnf.h"

namespace surefoot {
namespace {

using Kind = Expression::Kind;

// Gives each expression a rule or a terminal of its own, since Lark limits how deeply groups nest.
class Writer {
public:
    explicit Writer(Expressions grammar) : grammar_(std::move(grammar)), whole_(choose_lexemes(grammar_)) {}

    std::string write(bool lazy) {
        std::string out = lazy && whole_[0] ? "start: shortest\nshortest[lazy]: " : "start: ";
        out += mention(0, false) + "\n";
        while (!pending_.empty()) {
            const auto [index, terminal] = pending_.back();
            pending_.pop_back();
            out += fmt::format("{}: {}\n", name(index, terminal), body(grammar_[index], terminal));
        }
        return out;
    }

private:
    static std::string name(std::size_t index, bool terminal) { return (terminal ? "T" : "r") + std::to_string(index); }

    std::string mention(std::size_t index, bool in_terminal) {
        const Expression& expression = grammar_[index];
        if (expression.kind == Kind::Characters) return "/" + expression.characters.regex() + "/";
        if (expression.kind == Kind::OneToken) return expression.token;
        if (expression.parts.empty()) return "\"\"";
        const bool terminal = in_terminal || whole_[index];
        if (mentioned_.emplace(index, terminal).second) pending_.emplace_back(index, terminal);
        return name(index, terminal);
    }

    std::string body(const Expression& expression, bool terminal) {
        if (expression.kind == Kind::Repeat) {
            if (expression.repetition.max == 0) return "\"\"";
            return mention(expression.parts[0], terminal) + expression.repetition.suffix();
        }
        std::string out;
        bool after_regex = false;
        for (const std::size_t part : expression.parts) {
            const bool regex = grammar_[part].kind == Kind::Characters;
            if (terminal && expression.kind == Kind::Sequence && regex && after_regex) {
                out.pop_back();
                out += mention(part, terminal).substr(1);
            } else {
                if (!out.empty()) out += expression.kind == Kind::Choice ? " | " : " ";
                out += mention(part, terminal);
            }
            after_regex = regex;
        }
        return out;
    }

    Expressions grammar_;
    std::vector<bool> whole_;
    std::set<std::pair<std::size_t, bool>> mentioned_;
    std::vector<std::pair<std::size_t, bool>> pending_;
};

}  // namespace

std::string lark_of(Expressions grammar, bool lazy) { return Writer(std::move(grammar)).write(lazy); }

std::string lark_from_gbnf(std::string_view grammar) { return lark_of(parse_gbnf(grammar)); }

}  // namespace surefoot
