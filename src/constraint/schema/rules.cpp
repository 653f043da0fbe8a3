#include "constraint/schema/rules.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include <fmt/core.h>

#include "base/error.h"
#include "constraint/grammar_size.h"
#include "constraint/lark.h"
#include "constraint/limits.h"
#include "constraint/regex/char_set.h"

namespace surefoot::schema {

std::string strings_of(std::string_view character, Repetition length) {
    if (length.max == 0) return R"("\"\"")";  // Lark has no {0,0}
    return fmt::format(R"("\""{}{}"\"")", character, length.suffix());
}

std::string with_characters(std::string rules) {
    // A surrogate pair counts as one character, and half of one is not allowed.
    constexpr std::string_view any =
        R"([^"\\\x00-\x1F]|\\["\\\/bfnrt]|\\u([0-9a-ce-fA-CE-F][0-9a-fA-F]{3}|[dD][0-7][0-9a-fA-F]{2})"
        R"(|[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}))";
    static const std::string plain = CharSet::everything().json_regex();
    if (rules.find(any_character) != std::string::npos) rules += fmt::format("{}:/{}/\n", any_character, any);
    if (rules.find(plain_character) != std::string::npos) rules += fmt::format("{}:/{}/\n", plain_character, plain);
    return rules;
}

Symbol Rules::added(Entry entry) {
    if (entries_.size() == limits::grammar_rules) {
        throw Error(ErrorCode::TooLarge, fmt::format("the schema needs more than {} rules", limits::grammar_rules));
    }
    require_grammar_bytes(bytes_ += entry.text.size());
    if (entry.kind < Kind::Rule) require_grammar_symbols(++lexemes_);
    entries_.push_back(std::move(entry));
    return {entries_.size() - 1};
}

Symbol Rules::shared(const std::string& key, Entry entry) {
    const auto [it, fresh] = by_content_.try_emplace(key, entries_.size());
    return fresh ? added(std::move(entry)) : Symbol{it->second};
}

Symbol Rules::literal(std::string_view text) {
    const std::string quoted = lark_literal(text);
    return shared(quoted, {Kind::Literal, quoted});
}

Symbol Rules::terminal(const std::string& body) { return shared(body, {Kind::Terminal, body}); }

Symbol Rules::nested_grammar(const std::string& expression) { return shared(expression, {Kind::Nested, expression}); }

Symbol Rules::rule(Alternatives alternatives) {
    if (alternatives.size() == 1 && alternatives[0].size() == 1 && alternatives[0][0].times == Repetition{1, 1}) {
        return alternatives[0][0];
    }
    std::string key = "=";
    for (const auto& sequence : alternatives) {
        for (const Symbol& symbol : sequence) key += std::to_string(symbol.id) + symbol.times.suffix();
        key += '|';
    }
    return shared(key, {Kind::Rule, "", std::move(alternatives)});
}

Symbol Rules::interleaved(std::vector<Chain> chains, Symbol other) {
    std::string key = "&" + std::to_string(other.id);
    std::vector<Symbol> needed;
    for (const Chain& chain : chains) {
        key += '|';
        for (const Member& member : chain) {
            key += fmt::format("{}:{:d}{:d},", member.symbol.id, member.required, member.declared);
            if (member.required) needed.push_back(member.symbol);
        }
    }
    needed.push_back(other.repeated({}));
    return shared(key, {Kind::Interleaved, "", {std::move(needed)}, std::move(chains)});
}

Symbol Rules::declare() { return added({Kind::Rule}); }

void Rules::define(Symbol declared, Alternatives alternatives) {
    entries_[declared.id].alternatives = std::move(alternatives);
}

std::vector<bool> Rules::productive() const {
    struct Waiting {
        std::size_t rule;
        std::size_t missing;
    };
    std::vector<Waiting> sequences;
    std::vector<std::vector<std::size_t>> needed_by(entries_.size());
    std::vector<std::size_t> ready;
    for (std::size_t id = 0; id < entries_.size(); ++id) {
        if (entries_[id].kind < Kind::Rule) ready.push_back(id);
        for (const auto& sequence : entries_[id].alternatives) {
            std::size_t missing = 0;
            for (const Symbol& symbol : sequence) {
                if (symbol.times.min == 0) continue;
                needed_by[symbol.id].push_back(sequences.size());
                ++missing;
            }
            if (missing == 0) ready.push_back(id);
            sequences.push_back({id, missing});
        }
    }
    std::vector<bool> derives(entries_.size());
    for (std::size_t next = 0; next < ready.size(); ++next) {
        if (derives[ready[next]]) continue;
        derives[ready[next]] = true;
        for (const std::size_t sequence : needed_by[ready[next]]) {
            if (--sequences[sequence].missing == 0) ready.push_back(sequences[sequence].rule);
        }
    }
    return derives;
}

// Writes no space that Lark can do without: llguidance takes as long to read one as to read a name.
class Rules::Printer {
public:
    explicit Printer(const Rules& rules) : entries_(rules.entries_), derives_(rules.productive()) {}

    std::optional<std::string> print(Symbol start) {
        if (!derives_[start.id]) return std::nullopt;
        std::string out = fmt::format("%lark {{\nstart: {}\n", mention(start.id));
        for (std::size_t next = 0; next < order_.size(); ++next) {
            const Entry& entry = entries_[order_[next]];
            const std::string name = mention(order_[next]);
            if (entry.kind == Kind::Interleaved) {
                out += interleaved(name, entry);
            } else {
                out += fmt::format("{}:{}\n", name, entry.kind == Kind::Rule ? body(entry) : entry.text);
            }
        }
        return with_characters(std::move(out)) + "}";
    }

private:
    std::string mention(std::size_t id) {
        // A rule that only stands for another symbol. One that derives text cannot be part of a circle of them.
        while (entries_[id].alternatives.size() == 1 && entries_[id].alternatives[0].size() == 1 &&
               entries_[id].alternatives[0][0].times == Repetition{1, 1}) {
            id = entries_[id].alternatives[0][0].id;
        }
        if (entries_[id].kind == Kind::Literal) return entries_[id].text;
        const auto [it, fresh] = numbers_.try_emplace(id, order_.size());
        if (fresh) order_.push_back(id);
        return (entries_[id].kind == Kind::Terminal ? "T" : "r") + std::to_string(it->second);
    }

    std::string body(const Entry& rule) {
        std::string out;
        for (const auto& sequence : rule.alternatives) {
            const auto blocks = [&](const Symbol& symbol) { return symbol.times.min > 0 && !derives_[symbol.id]; };
            if (std::ranges::any_of(sequence, blocks)) continue;
            std::string written;
            for (const Symbol& symbol : sequence) {
                if (!derives_[symbol.id] || symbol.times.max == 0) continue;
                const std::string name = mention(symbol.id);
                const bool joins = !written.empty() && std::isdigit(static_cast<unsigned char>(written.back())) != 0;
                written += joins && name[0] != '"' ? " " + name : name;
                if (symbol.times != Repetition{1, 1}) written += symbol.times.suffix();
            }
            out += (out.empty() ? "" : "|") + (written.empty() ? "\"\"" : written);
        }
        return out;
    }

    // The second rule's parameter has a bit for each member that stands.
    std::string interleaved(const std::string& name, const Entry& entry) {
        std::string first;
        std::string later;
        const auto add = [&](Symbol member, const std::string& condition, std::uint64_t bits, bool may_lead) {
            if (!derives_[member.id]) return;
            const std::string written = mention(member.id);
            if (may_lead) first += fmt::format(R"(|"{{"{} {}-rest::{:#x})", written, name, bits);
            later += fmt::format("|\", \"{} {}-rest::bit_or({:#x})%if {}", written, name, bits, condition);
        };
        std::size_t required = 0;
        for (const Chain& chain : entry.chains)
            required += static_cast<std::size_t>(std::ranges::count_if(chain, &Member::required));
        // The required members take the lowest bits, those that are declared first.
        std::size_t next_declared = 0;
        std::size_t undeclared = required;
        std::size_t next_optional = required;
        for (const Chain& chain : entry.chains) {
            std::string due = "true";  // the chain's last required member so far stands
            for (const Member& member : chain) {
                const std::size_t bit = !member.required  ? next_optional++
                                        : member.declared ? next_declared++
                                                          : --undeclared;
                if (bit < most_tracked) {
                    const std::string absent = fmt::format("bit_clear({})", bit);
                    add(member.symbol, due == "true" ? absent : fmt::format("and({},{})", absent, due),
                        std::uint64_t{1} << bit, due == "true");
                } else {
                    add(member.symbol, due, 0, due == "true");
                }
                if (member.required) due = fmt::format("bit_set({})", bit);
            }
        }
        const auto all_below = [](std::size_t bit) { return bit == 0 ? "true" : fmt::format("is_ones([0:{}])", bit); };
        const std::string complete = all_below(required);
        const std::string open = all_below(next_declared);
        add(entry.alternatives[0].back(), open, 0, open == "true");
        if (complete == "true") first += R"(|"{""}")";
        if (later.empty()) return fmt::format("{}:{}\n", name, first.substr(1));
        return fmt::format("{0}:{1}\n{0}-rest::_:\"}}\"%if {2}{3}\n", name, first.substr(1), complete, later);
    }

    const std::vector<Entry>& entries_;
    std::vector<bool> derives_;
    std::unordered_map<std::size_t, std::size_t> numbers_;
    std::vector<std::size_t> order_;
};

std::optional<std::string> Rules::lark(Symbol start) const { return Printer(*this).print(start); }

}  // namespace surefoot::schema
