#include "constraint/regex/terminal.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

namespace surefoot {
namespace {

using Kind = RegexNode::Kind;

bool contains(const RegexNode& node, Kind kind) {
    return node.kind == kind || std::ranges::any_of(node.parts, [&](const auto& part) { return contains(part, kind); });
}

bool is_lookahead(const RegexNode& node) { return node.kind == Kind::Ahead || node.kind == Kind::NotAhead; }

void flatten(RegexNode& node) {
    std::vector<RegexNode> parts;
    for (RegexNode& part : node.parts) {
        flatten(part);
        if (node.kind == Kind::Sequence && part.kind == Kind::Sequence) {
            std::ranges::move(part.parts, std::back_inserter(parts));
        } else {
            parts.push_back(std::move(part));
        }
    }
    node.parts = std::move(parts);
}

// Removes the `anchor`s at that end of the node, and puts `padding` wherever that end has none.
void resolve(RegexNode& node, Kind anchor, const RegexNode& padding) {
    const bool front = anchor == Kind::Start;
    const bool anchored = contains(node, anchor);
    if (node.kind == anchor) {
        node = {};
    } else if (anchored && node.kind == Kind::Choice) {
        for (RegexNode& part : node.parts) resolve(part, anchor, padding);
    } else if (anchored && node.kind == Kind::Repeat && node.repetition.max == 1) {
        node.kind = Kind::Choice;
        if (node.repetition.min == 0) node.parts.emplace_back();
        resolve(node, anchor, padding);
    } else if (anchored && node.kind == Kind::Sequence) {
        const auto edge = [&] { return front ? node.parts.begin() : node.parts.end() - 1; };
        if (edge()->kind == anchor) {
            while (!node.parts.empty() && edge()->kind == anchor) node.parts.erase(edge());
            resolve(node, anchor, {});
        } else {
            resolve(*edge(), anchor, padding);
        }
    } else if (!padding.parts.empty()) {
        RegexNode sequence;
        sequence.parts.push_back(std::move(node));
        sequence.parts.insert(front ? sequence.parts.begin() : sequence.parts.end(), padding);
        node = std::move(sequence);
    }
}

std::size_t saturating_sum(std::size_t a, std::size_t b) { return a > unbounded - b ? unbounded : a + b; }
std::size_t saturating_product(std::size_t a, std::size_t b) { return b != 0 && a > unbounded / b ? unbounded : a * b; }

Repetition length_of(const RegexNode& node) {
    if (node.kind == Kind::Characters) return {1, 1};
    if (is_lookahead(node)) return {0, 0};
    const bool choice = node.kind == Kind::Choice;
    Repetition total{choice ? unbounded : 0, 0};
    for (const RegexNode& part : node.parts) {
        const auto [min, max] = length_of(part);
        total = choice ? Repetition{std::min(total.min, min), std::max(total.max, max)}
                       : Repetition{saturating_sum(total.min, min), saturating_sum(total.max, max)};
    }
    if (node.kind != Kind::Repeat) return total;
    return {saturating_product(total.min, node.repetition.min), saturating_product(total.max, node.repetition.max)};
}

// Such as .*, which would otherwise make a slow terminal for "any string".
bool found_anywhere(const RegexNode& node) {
    constexpr std::array positional{Kind::Start, Kind::End, Kind::Ahead, Kind::NotAhead, Kind::Beyond};
    return length_of(node).min == 0 &&
           std::ranges::none_of(positional, [&](Kind kind) { return contains(node, kind); });
}

class Writer {
public:
    explicit Writer(bool json) : json_(json) {}

    Terminal terminal(RegexNode regex) {
        const RegexNode padding = json_ ? RegexNode::any_text() : RegexNode{};
        flatten(regex);
        const std::string conditions = take_lookaheads(regex);
        if (json_ && found_anywhere(regex)) {
            regex = padding;
        } else {
            resolve(regex, Kind::Start, padding);
            resolve(regex, Kind::End, padding);
        }
        result_.length = length_of(regex);
        result_.lark = slashed(regex) + conditions;
        result_.matches_everything = result_.lark == slashed(padding);
        return result_;
    }

private:
    // A lookahead at the very start is one more condition on the whole text.
    std::string take_lookaheads(RegexNode& regex) {
        if (regex.kind != Kind::Sequence) return "";
        const auto end = std::ranges::find_if(
            regex.parts, [](const RegexNode& part) { return part.kind != Kind::Start && !is_lookahead(part); });
        if (json_ && std::ranges::find(regex.parts.begin(), end, Kind::Start, &RegexNode::kind) == end) return "";
        std::string conditions;
        for (auto it = regex.parts.begin(); it != end; ++it) {
            if (!is_lookahead(*it)) continue;
            resolve(it->parts[0], Kind::Start, {});
            resolve(it->parts[0], Kind::End, RegexNode::any_text());
            Writer inner(json_);
            const std::string condition = inner.slashed(it->parts[0]);
            if (!inner.result_.lacks.empty()) result_.lacks = inner.result_.lacks;
            if (it->kind == Kind::Ahead) conditions += " & " + condition;
            if (it->kind == Kind::NotAhead && inner.result_.lacks.empty()) conditions += " & ~" + condition;
            *it = {.kind = Kind::Start};
            result_.simple = false;
        }
        return conditions;
    }

    std::string slashed(const RegexNode& node) {
        return json_ ? fmt::format("/\"{}\"/", write(node)) : fmt::format("/(?:{})/", write(node));
    }

    std::string write(const RegexNode& node) {
        std::string out;
        switch (node.kind) {
            case Kind::Sequence:
                for (const RegexNode& part : node.parts) out += write(part);
                return out;
            case Kind::Choice:
                for (const RegexNode& part : node.parts) out += (out.empty() ? "(?:" : "|") + write(part);
                return out + ")";
            case Kind::Repeat:
                out = write(node.parts[0]);
                return (node.parts[0].kind == Kind::Characters ? out : "(?:" + out + ")") + node.repetition.suffix();
            case Kind::Characters: return write(node.characters);
            case Kind::Start:
            case Kind::End: result_.lacks = "an anchor in the middle"; return "";
            case Kind::Ahead:
            case Kind::NotAhead: result_.lacks = "a lookahead after the start"; return "";
            case Kind::Beyond: result_.lacks = node.construct; return write(node.parts[0]);
        }
        return out;
    }

    std::string write(const CharSet& set) {
        if (set.ranges.empty() || !set.properties.empty() || (set.negated && !set.has(last_character))) {
            result_.simple = false;
        }
        return json_ ? set.json_regex() : set.regex();
    }

    bool json_;
    Terminal result_;
};

}  // namespace

Terminal whole_text_terminal(const RegexNode& regex) { return Writer(false).terminal(regex); }

Terminal json_string_terminal(const RegexNode& regex) { return Writer(true).terminal(regex); }

}  // namespace surefoot
