// The Writer's rules for objects: the required keys of each "properties" in their order, an optional key at any time
// after those declared ahead of it, and others once no required one is missing.

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "constraint/regex/terminal.h"
#include "constraint/schema/writer.h"

namespace surefoot::schema {
namespace {

constexpr std::size_t most_counting_rules = 4000;
constexpr std::size_t most_key_classes = 32;

using Property = std::pair<const std::string_view, ObjectShape::Property>;

// How many numbers of members the rules must tell apart.
std::size_t counts_of(Repetition count, std::size_t keys) {
    return std::min(count.max == unbounded ? count.min : count.max, keys) + 1;
}

// Each list of keys, in its order. A key that none declares is a list of its own.
std::vector<std::vector<const Property*>> by_list(std::vector<const Property*> properties) {
    std::ranges::sort(properties, {},
                      [](const Property* p) { return std::pair(p->second.list == nullptr, p->second.mention); });
    std::vector<std::vector<const Property*>> lists;
    std::map<const void*, std::size_t> index;
    for (const Property* property : properties) {
        const void* list = property->second.list;
        const auto [it, fresh] = index.try_emplace(list != nullptr ? list : property, lists.size());
        if (fresh) lists.emplace_back();
        lists[it->second].push_back(property);
    }
    for (auto& list : lists) std::ranges::sort(list, {}, [](const Property* p) { return p->second.position; });
    return lists;
}

// The terms for a key that matches just these patterns. A subschema with an ignored pattern cannot tell which keys are
// left over.
Terms terms_of(const ObjectShape& object, const std::set<std::string_view>& matched,
               const std::set<std::string_view>& ignored) {
    Terms terms;
    for (const ObjectShape::Others& others : object.others) {
        bool left_over = true;
        for (const auto& [regex, term] : others.patterns) {
            if (matched.contains(regex)) terms.push_back(term);
            left_over = left_over && !matched.contains(regex) && !ignored.contains(regex);
        }
        if (left_over) terms.push_back(others.unmatched);
    }
    return terms;
}

}  // namespace

Symbol Writer::member(Symbol key, const Terms& terms) {
    return rules_.rule({{key, rules_.literal(": "), value(terms)}});
}

Symbol Writer::object(const Shape& shape) {
    const ObjectShape& object = shape.object;
    const Shapes names = rewriter_.expand(rewriter_.simplified(object.names));
    std::vector<const Property*> properties;
    std::size_t required = 0;

    for (const Property& property : object.properties) {
        const auto& [name, rules] = property;
        if (allows_key(names, name) && rewriter_.simplified(rules.terms) != Terms{Term::never()}) {
            properties.push_back(&property);
        } else if (rules.required) {
            return rules_.rule({});
        }
        required += rules.required ? 1 : 0;
    }

    Alternatives others = stays_open(shape, properties.size()) ? other_members(shape, names) : Alternatives{};
    Repetition count = practical(object.count);
    if (count.min <= required) count.min = 0;
    if (others.empty() && count.max >= properties.size()) count.max = unbounded;
    if (const std::size_t counts = counts_of(count, properties.size());
        counts > 2 && counts * properties.size() > most_counting_rules) {
        for (const char* keyword : {"minProperties", "maxProperties"}) rewriter_.loosen(shape, keyword);
        count = {};
    }

    std::vector<Chain> chains;
    Chain all;
    for (const auto& list : by_list(properties)) {
        bool fresh = true;
        for (const Property* property : list) {
            const auto& [name, rules] = *property;
            const Symbol symbol = member(rules_.literal(dump_compact(name)), rules.terms);
            if (rules.list == nullptr && !rules.required) {
                others.push_back({symbol});
                continue;
            }
            if (std::exchange(fresh, style_.any_order)) chains.emplace_back();
            chains.back().push_back(all.emplace_back(Member{symbol, rules.required, rules.list != nullptr}));
        }
    }
    const Symbol other = rules_.rule(std::move(others));
    const bool one_order = required == all.size() && chains.size() <= 1 && (all.empty() || all[0].declared);
    const bool interleave = !one_order && required <= Rules::most_tracked && count == Repetition{};
    return interleave ? rules_.interleaved(std::move(chains), other) : in_order(all, other, count);
}

// Whether the object may have keys besides the `keys` that the Shape names and allows.
bool Writer::stays_open(const Shape& shape, std::size_t keys) const {
    const auto is_declared = [](const Property& property) { return property.second.list != nullptr; };
    if (!style_.closed || shape.object.count.min > keys || std::ranges::none_of(shape.object.properties, is_declared))
        return true;
    for (const Term& source : shape.sources) {
        if (source.negated || source.is_condition()) continue;
        for (const Clause& clause : rewriter_.document().node(*source.schema).clauses) {
            const std::string_view name = clause.keyword->name;
            const bool about_others =
                name == "additionalProperties" || name == "unevaluatedProperties" || name == "patternProperties";
            if (about_others && *clause.value != false) return true;
            // Logic that is left to the validator may want keys of which the Shape knows nothing.
            if (clause.keyword->role == Role::InPlace && rewriter_.loosened().contains({source.schema, name}))
                return true;
        }
    }
    return false;
}

bool Writer::allows_key(const Shapes& names, std::string_view name) {
    const Json key = name;
    return std::ranges::any_of(names, [&](const Shape& shape) {
        return shape.values ? std::ranges::any_of(*shape.values, [&](const Json* value) { return *value == key; })
                            : rewriter_.admits(shape, key);
    });
}

// Built from the last key backwards. With `written` members before it, next[written] is at least one more member and
// the rest of the object.
Symbol Writer::in_order(const Chain& chain, Symbol other, Repetition count) {
    const Symbol closing = rules_.literal("}");
    const bool counted = count != Repetition{};
    const std::size_t counts = counts_of(count, chain.size());
    // Optional keys may come again at the end, since these rules do not recall which were skipped. So that a repeated
    // one never makes up the minimum, that has to be reached first.
    Alternatives skipped{{other}};
    for (const Member& member : chain) {
        if (!member.required) skipped.push_back({member.symbol});
    }
    const bool any_skipped = skipped.size() > 1;
    const Symbol late = rules_.rule(std::move(skipped));
    std::vector<Symbol> next;
    for (std::size_t written = 0; written < counts; ++written) {
        const Symbol tail = written >= count.min ? late : other;
        const Repetition further{reduced(count.min, written + 1),
                                 counted || any_skipped ? reduced(count.max, written + 1) : 0};
        const Symbol last = rules_.rule({{tail, rules_.rule({{comma_, tail}}).repeated(further), closing}});
        next.push_back(written < count.max ? last : rules_.rule({}));
    }

    bool may_close = true;
    const auto go_on = [&](Symbol separator, std::size_t written, std::vector<Symbol> close) {
        const Symbol others = rules_.rule({{other, comma_}}).repeated({0, may_close && !counted ? unbounded : 0});
        Alternatives ways{{separator, others, next[written]}};
        if (may_close && written >= count.min) ways.push_back(std::move(close));
        return rules_.rule(std::move(ways));
    };
    for (auto member = chain.rbegin(); member != chain.rend(); ++member) {
        for (std::size_t written = 0; written < counts; ++written) {
            Alternatives ways;
            if (written < count.max) {
                ways.push_back({member->symbol, go_on(comma_, std::min(written + 1, counts - 1), {closing})});
            }
            if (!member->required) ways.push_back({next[written]});
            next[written] = rules_.rule(std::move(ways));
        }
        may_close = may_close && !member->required;
    }
    return go_on(rules_.literal("{"), 0, {rules_.literal("{"), closing});
}

// The members whose keys the Shape does not list.
Alternatives Writer::other_members(const Shape& shape, const Shapes& names) {
    const ObjectShape& object = shape.object;
    const auto forbids = [this](const Terms& terms) { return rewriter_.simplified(terms) == Terms{Term::never()}; };
    for (const ObjectShape::Others& others : object.others) {
        if (others.patterns.empty() && forbids({others.unmatched})) return {};
    }
    const std::string keys = key_terminal(names);
    if (keys.empty()) return {};
    std::vector<std::string> listed;
    for (const auto& [name, rules] : object.properties) listed.push_back(dump_compact(name));
    const std::string unlisted = listed.empty() ? "" : " & ~(" + any_literal(listed) + ")";

    Alternatives members;
    std::set<std::string_view> ignored;
    for (const KeyClass& keys_of_class : key_classes(shape, keys, ignored)) {
        const Terms terms = terms_of(object, keys_of_class.patterns, ignored);
        if (forbids(terms)) continue;
        std::string terminal = keys_of_class.terminal + unlisted;
        const bool endless = keys_of_class.terminal == strings_of(plain_character, {});
        const Probe verdict = endless ? Probe::Usable : probed(terminal);
        if (verdict == Probe::Unusable) {
            for (const char* keyword : {"patternProperties", "propertyNames"}) rewriter_.loosen(shape, keyword);
            terminal = strings_of(plain_character, {}) + unlisted;
        }
        if (verdict != Probe::Empty) members.push_back({member(rules_.terminal(terminal), terms)});
    }
    return members;
}

std::string Writer::key_terminal(const Shapes& names) {
    std::vector<std::string> choices;
    for (const Shape& shape : names) {
        if ((shape.types & type::string) == 0) continue;
        if (!shape.values) {
            if (std::string body = strings(shape); !body.empty()) choices.push_back(std::move(body));
            continue;
        }
        for (const Json* value : *shape.values) {
            if (value->is_string()) choices.push_back(any_literal({dump_compact(*value)}));
        }
    }
    if (choices.size() == 1) return choices[0];
    return choices.empty() ? "" : fmt::format("({})", fmt::join(choices, " | "));
}

// Patterns may overlap, so the keys are cut into classes by each pattern in turn.
std::vector<Writer::KeyClass> Writer::key_classes(const Shape& shape, const std::string& keys,
                                                  std::set<std::string_view>& ignored) {
    std::set<std::string_view> regexes;
    for (const ObjectShape::Others& others : shape.object.others) {
        for (const auto& [regex, term] : others.patterns) regexes.insert(regex);
    }
    std::vector<KeyClass> classes{{keys}};
    for (const std::string_view regex : regexes) {
        const auto pattern = pattern_terminal(regex);
        if (!pattern || !pattern->lacks.empty() || classes.size() > most_key_classes) {
            for (const char* keyword : {"patternProperties", "additionalProperties"}) rewriter_.loosen(shape, keyword);
            ignored.insert(regex);
            continue;
        }

        for (std::size_t i = classes.size(); i-- > 0;) {
            KeyClass inside = classes[i];
            inside.patterns.insert(regex);
            if (pattern->matches_everything) {
                classes[i] = std::move(inside);
                continue;
            }
            const bool uncut = inside.terminal == strings_of(plain_character, {});
            inside.terminal = uncut ? pattern->lark : inside.terminal + " & " + pattern->lark;
            if (!uncut && probed(inside.terminal) == Probe::Empty) continue;
            classes[i].terminal += " & ~(" + pattern->lark + ")";
            classes.push_back(std::move(inside));
        }
    }
    return classes;
}

}  // namespace surefoot::schema
