#include <algorithm>
#include <bitset>
#include <set>
#include <utility>

#include "constraint/gbnf/gbnf.h"

namespace surefoot {
namespace {

using Kind = Expression::Kind;
using Indices = std::vector<std::size_t>;

// A bit for each ASCII character, and one for all the others together.
using Letters = std::bitset<129>;

Letters letters_of(const CharSet& set) {
    Letters letters;
    if (set.ignore_case || !set.properties.empty()) return letters.set();  // of which has() is not sure
    for (char32_t character = 0; character < 128; ++character) letters[character] = set.has(character);
    letters[128] = set.negated || (!set.ranges.empty() && set.ranges.back().second >= 128);
    return letters;
}

// The expressions that reach neither a cycle nor a token.
std::vector<bool> regular_expressions(const Expressions& grammar) {
    std::vector<Indices> users(grammar.size());
    Indices waiting(grammar.size());
    Indices ready;
    for (std::size_t i = 0; i < grammar.size(); ++i) {
        waiting[i] = grammar[i].parts.size();
        for (const std::size_t part : grammar[i].parts) users[part].push_back(i);
        if (waiting[i] == 0 && grammar[i].kind != Kind::OneToken) ready.push_back(i);
    }
    std::vector<bool> regular(grammar.size());
    for (std::size_t next = 0; next < ready.size(); ++next) {
        regular[ready[next]] = true;
        for (const std::size_t user : users[ready[next]]) {
            if (--waiting[user] == 0) ready.push_back(user);
        }
    }
    return regular;
}

// A sentence is lost when one lexeme has ended, and another that began with it goes on with a character that could also
// follow the first. This splits the second into its parts until no such pair is left. Single characters are always
// safe.
class Splitter {
public:
    Splitter(const Expressions& grammar, std::vector<bool>& whole) : grammar_(grammar), whole_(whole) {
        for (const Expression& expression : grammar) {
            const bool characters = expression.kind == Kind::Characters;
            facts_.push_back({.first = characters ? letters_of(expression.characters) : Letters{}});
            if (expression.kind == Kind::OneToken) facts_.back().first.set();
        }
    }

    // False if the analysis would take too long.
    bool run() {
        while (spread_first()) {
        }
        for (bool split = true; split && work_left();) {
            const Indices lexemes = spread_follow();
            positions_.assign(1, {});
            for (const std::size_t lexeme : lexemes) {
                const Fragment fragment = unfold(lexeme, lexeme, 0);
                link({0}, fragment.first);
                for (const std::size_t last : fragment.last) positions_[last].ends = true;
            }
            split = split_conflicts();
        }
        return work_left();
    }

private:
    struct Facts {
        Letters first;
        Letters follow;  // as a part of rules, not of a larger lexeme
        bool nullable = false;
    };

    // A character of a lexeme, in a Glushkov automaton of all lexemes. Position 0 is their common start.
    struct Position {
        std::size_t lexeme = 0;
        Letters letters;
        Indices next;
        bool ends = false;
    };

    struct Fragment {
        Indices first;
        Indices last;
    };

    bool work_left(std::size_t steps = 0) {
        work_ += steps;
        return work_ < 4'000'000;
    }

    bool spread_first() {
        bool changed = false;
        for (std::size_t i = 0; i < grammar_.size(); ++i) {
            const Expression& expression = grammar_[i];
            const bool choice = expression.kind == Kind::Choice;
            Letters first = facts_[i].first;
            bool nullable = expression.kind == Kind::Sequence || expression.kind == Kind::Repeat;
            for (const std::size_t part : expression.parts) {
                if (choice || nullable) first |= facts_[part].first;
                nullable = choice ? nullable || facts_[part].nullable : nullable && facts_[part].nullable;
            }
            nullable = nullable || (expression.kind == Kind::Repeat && expression.repetition.min == 0);
            changed = changed || first != facts_[i].first || nullable != facts_[i].nullable;
            facts_[i] = {.first = first, .nullable = nullable};
        }
        return work_left(grammar_.size()) && changed;
    }

    // Returns the lexemes that the rules use.
    Indices spread_follow() {
        Indices lexemes;
        std::vector<bool> seen(grammar_.size());
        for (Indices stack{0}; !stack.empty() && work_left(1);) {
            const Expression& expression = grammar_[stack.back()];
            Letters after = facts_[stack.back()].follow;
            stack.pop_back();
            for (auto part = expression.parts.rbegin(); part != expression.parts.rend(); ++part) {
                Facts& facts = facts_[*part];
                if (expression.kind == Kind::Repeat && expression.repetition.max > 1) after |= facts.first;
                const bool grew = (after & ~facts.follow).any();
                facts.follow |= after;
                if (whole_[*part] && !seen[*part]) lexemes.push_back(*part);
                if (!whole_[*part] && (grew || !seen[*part])) stack.push_back(*part);
                seen[*part] = true;
                if (expression.kind == Kind::Sequence) after = facts.nullable ? after | facts.first : facts.first;
            }
        }
        return lexemes;
    }

    void append(Indices& to, const Indices& more) {
        if (work_left(more.size())) to.insert(to.end(), more.begin(), more.end());
    }

    void link(const Indices& from, const Indices& to) {
        for (const std::size_t position : from) append(positions_[position].next, to);
    }

    // Counted repetitions are taken as unbounded, which can only find more conflicts.
    Fragment unfold(std::size_t index, std::size_t lexeme, std::size_t depth) {
        constexpr std::size_t deepest = 256;
        if (!work_left(depth > deepest ? unbounded / 2 : 8)) return {};
        const Expression& expression = grammar_[index];
        if (expression.kind == Kind::Characters) {
            positions_.push_back({.lexeme = lexeme, .letters = facts_[index].first});
            return {{positions_.size() - 1}, {positions_.size() - 1}};
        }
        Fragment result;
        bool nullable_so_far = true;
        for (const std::size_t part : expression.parts) {
            if (!work_left()) break;
            const Fragment inner = unfold(part, lexeme, depth + 1);
            if (nullable_so_far) append(result.first, inner.first);
            if (expression.kind == Kind::Sequence) {
                link(result.last, inner.first);
                if (!facts_[part].nullable) result.last.clear();
                nullable_so_far = nullable_so_far && facts_[part].nullable;
            }
            append(result.last, inner.last);
        }
        if (expression.kind == Kind::Repeat && expression.repetition.max > 1) link(result.last, result.first);
        return result;
    }

    // Visits each pair of positions that one text can reach.
    bool split_conflicts() {
        bool split = false;
        std::set<std::pair<std::size_t, std::size_t>> seen;
        for (std::vector<std::pair<std::size_t, std::size_t>> stack{{0, 0}}; !stack.empty();) {
            const Position& ended = positions_[stack.back().first];
            const Position& going = positions_[stack.back().second];
            stack.pop_back();
            if (!work_left(8 + ended.next.size() * going.next.size())) return false;
            for (const std::size_t b : going.next) {
                if (ended.ends && (positions_[b].letters & facts_[ended.lexeme].follow).any()) {
                    whole_[going.lexeme] = false;
                    split = true;
                }
                for (const std::size_t a : ended.next) {
                    const bool together = (positions_[a].letters & positions_[b].letters).any();
                    if (together && seen.emplace(a, b).second) stack.emplace_back(a, b);
                }
            }
        }
        return split;
    }

    const Expressions& grammar_;
    std::vector<bool>& whole_;
    std::vector<Facts> facts_;
    std::vector<Position> positions_;
    std::size_t work_ = 0;
};

}  // namespace

std::vector<bool> choose_lexemes(const Expressions& grammar) {
    std::vector<bool> whole = regular_expressions(grammar);
    if (whole[0] || Splitter(grammar, whole).run()) return whole;
    for (std::size_t i = 0; i < grammar.size(); ++i) whole[i] = grammar[i].kind == Kind::Characters;
    return whole;
}

}  // namespace surefoot
