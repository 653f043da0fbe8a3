#include "constraint/regex/terminal.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

namespace surefoot {
namespace {

using NodeKind = RegexNode::Kind;

bool contains(const RegexNode& node, NodeKind kind) {
    return node.kind == kind || std::ranges::any_of(node.parts, [&](const auto& part) { return contains(part, kind); });
}

bool is_lookahead(const RegexNode& node) { return node.kind == NodeKind::Ahead || node.kind == NodeKind::NotAhead; }

void flatten(RegexNode& node) {
    std::vector<RegexNode> parts;
    for (RegexNode& part : node.parts) {
        flatten(part);
        if (node.kind == NodeKind::Sequence && part.kind == NodeKind::Sequence) {
            std::ranges::move(part.parts, std::back_inserter(parts));
        } else {
            parts.push_back(std::move(part));
        }
    }
    node.parts = std::move(parts);
}

// Removes the `anchor`s at that end of the node, and puts `padding` wherever that end has none.
void resolve(RegexNode& node, NodeKind anchor, const RegexNode& padding) {
    const bool front = anchor == NodeKind::Start;
    const bool anchored = contains(node, anchor);
    if (node.kind == anchor) {
        node = {};
    } else if (anchored && node.kind == NodeKind::Choice) {
        for (RegexNode& part : node.parts) resolve(part, anchor, padding);
    } else if (anchored && node.kind == NodeKind::Repeat && node.repetition.max == 1) {
        node.kind = NodeKind::Choice;
        if (node.repetition.min == 0) node.parts.emplace_back();
        resolve(node, anchor, padding);
    } else if (anchored && node.kind == NodeKind::Sequence) {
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
    if (node.kind == NodeKind::Characters) return {1, 1};
    if (is_lookahead(node)) return {0, 0};
    const bool choice = node.kind == NodeKind::Choice;
    Repetition total{choice ? unbounded : 0, 0};
    for (const RegexNode& part : node.parts) {
        const auto [min, max] = length_of(part);
        total = choice ? Repetition{std::min(total.min, min), std::max(total.max, max)}
                       : Repetition{saturating_sum(total.min, min), saturating_sum(total.max, max)};
    }
    if (node.kind != NodeKind::Repeat) return total;
    return {saturating_product(total.min, node.repetition.min), saturating_product(total.max, node.repetition.max)};
}

// Such as .*, which would otherwise make a slow terminal for "any string".
bool found_anywhere(const RegexNode& node) {
    constexpr std::array positional{NodeKind::Start, NodeKind::End, NodeKind::Ahead, NodeKind::NotAhead,
                                    NodeKind::Beyond};
    return length_of(node).min == 0 &&
           std::ranges::none_of(positional, [&](NodeKind kind) { return contains(node, kind); });
}

class TerminalWriter {
public:
    explicit TerminalWriter(bool json) : json_(json) {}

    Terminal terminal(RegexNode regex) {
        const RegexNode padding = json_ ? RegexNode::any_text() : RegexNode{};
        flatten(regex);
        const std::string conditions = take_lookaheads(regex);
        if (json_ && found_anywhere(regex)) {
            regex = padding;
        } else {
            resolve(regex, NodeKind::Start, padding);
            resolve(regex, NodeKind::End, padding);
        }
        result_.length = length_of(regex);
        result_.lark = slashed(regex) + conditions;
        result_.matches_everything = result_.lark == slashed(padding);
        return result_;
    }

private:
    // A lookahead at the very start is one more condition on the whole text.
    std::string take_lookaheads(RegexNode& regex) {
        if (regex.kind != NodeKind::Sequence) return "";
        const auto end = std::ranges::find_if(
            regex.parts, [](const RegexNode& part) { return part.kind != NodeKind::Start && !is_lookahead(part); });
        if (json_ && std::ranges::find(regex.parts.begin(), end, NodeKind::Start, &RegexNode::kind) == end) return "";
        std::string conditions;
        for (auto it = regex.parts.begin(); it != end; ++it) {
            if (!is_lookahead(*it)) continue;
            resolve(it->parts[0], NodeKind::Start, {});
            resolve(it->parts[0], NodeKind::End, RegexNode::any_text());
            TerminalWriter inner(json_);
            const std::string condition = inner.slashed(it->parts[0]);
            if (!inner.result_.lacks.empty()) result_.lacks = inner.result_.lacks;
            if (it->kind == NodeKind::Ahead) conditions += " & " + condition;
            if (it->kind == NodeKind::NotAhead && inner.result_.lacks.empty()) conditions += " & ~" + condition;
            *it = {.kind = NodeKind::Start};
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
            case NodeKind::Sequence:
                for (const RegexNode& part : node.parts) out += write(part);
                return out;
            case NodeKind::Choice:
                for (const RegexNode& part : node.parts) out += (out.empty() ? "(?:" : "|") + write(part);
                return out + ")";
            case NodeKind::Repeat:
                out = write(node.parts[0]);
                return (node.parts[0].kind == NodeKind::Characters ? out : "(?:" + out + ")") +
                       node.repetition.suffix();
            case NodeKind::Characters: return write(node.characters);
            case NodeKind::Start:
            case NodeKind::End: result_.lacks = "an anchor in the middle"; return "";
            case NodeKind::Ahead:
            case NodeKind::NotAhead: result_.lacks = "a lookahead after the start"; return "";
            case NodeKind::Beyond: result_.lacks = node.construct; return write(node.parts[0]);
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

Terminal whole_text_terminal(const RegexNode& regex) { return TerminalWriter(false).terminal(regex); }

Terminal json_string_terminal(const RegexNode& regex) { return TerminalWriter(true).terminal(regex); }

}  // namespace surefoot
