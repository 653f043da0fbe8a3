#include "chat/format/parser.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/text.h"
#include "chat/format/atoms.h"

namespace surefoot::format {
namespace {

// Tries alternatives in order. One that has yielded text or a call is never given up, so nothing is taken back.
class TreeParser {
public:
    TreeParser(std::span<const ArgumentReader* const> readers, const MarkedText& reply, bool finished)
        : readers_(readers), reply_(reply), finished_(finished) {}

    Turn run(const Node& tree) && {
        const Outcome outcome = match(tree);
        turn_.malformed = outcome == Outcome::Failed || (outcome == Outcome::Matched && !rest().empty());
        return std::move(turn_);
    }

private:
    enum class Outcome : std::uint8_t {
        Matched,
        Failed,
        Starved,  // the reply ends before the node does
    };

    std::string_view rest() const { return std::string_view(reply_.marked).substr(at_); }

    Outcome match(const Node& node) {
        switch (node.kind) {
            case Node::Kind::Literal: return literal(node.phrase.marked());
            case Node::Kind::Blank: at_ += rest().size() - trim_left(rest()).size(); return Outcome::Matched;
            case Node::Kind::Id:
            case Node::Kind::Index: return id(node.kind == Node::Kind::Index);
            case Node::Kind::Name: break;
            case Node::Kind::Arguments: return arguments(node.tool);
            case Node::Kind::Sequence: return all(node.children);
            case Node::Kind::Choice: return first_of(node.children);
            case Node::Kind::Optional:
            case Node::Kind::Repeat: return optional(node);
            case Node::Kind::Opening: return opening(node);
            case Node::Kind::Prose:
            case Node::Kind::Answer: return text(node);
        }
        return Outcome::Failed;
    }

    Outcome literal(std::string_view marked) {
        if (!rest().starts_with(marked)) return marked.starts_with(rest()) ? Outcome::Starved : Outcome::Failed;
        at_ += marked.size();
        return Outcome::Matched;
    }

    Outcome id(bool only_digits) {
        const auto belongs = [only_digits](const char& byte) {
            return is_digit(byte) ||
                   (!only_digits &&
                    (byte == '-' || (static_cast<unsigned char>(byte) < 0x80 && word_size({&byte, 1}) > 0)));
        };
        const std::string_view text = rest();
        const auto size = static_cast<std::size_t>(std::ranges::find_if_not(text, belongs) - text.begin());
        if (size == text.size()) return Outcome::Starved;
        if (!only_digits) id_ = text.substr(0, size);
        at_ += size;
        return size > 0 ? Outcome::Matched : Outcome::Failed;
    }

    Outcome arguments(std::size_t tool) {
        std::optional<Arguments> read = readers_[tool]->read(reply_, at_);
        if (!read) return Outcome::Failed;
        if (read->json.empty()) return Outcome::Starved;
        ++commitments_;
        at_ = read->end;
        const Call& call = turn_.calls.emplace_back(Call{tool, std::exchange(id_, {}), std::move(*read)});
        return call.arguments.complete ? Outcome::Matched : Outcome::Starved;
    }

    Outcome all(const std::vector<Node>& nodes) {
        for (const Node& node : nodes) {
            if (const Outcome outcome = match(node); outcome != Outcome::Matched) return outcome;
        }
        return Outcome::Matched;
    }

    Outcome first_of(const std::vector<Node>& nodes) {
        Outcome result = Outcome::Failed;
        const std::size_t start = at_;
        const std::size_t commitments = commitments_;
        for (const Node& node : nodes) {
            const Outcome outcome = match(node);
            if (outcome == Outcome::Matched || commitments_ != commitments) return outcome;
            if (outcome == Outcome::Starved) result = outcome;
            if (outcome == Outcome::Starved && !finished_) break;
            at_ = start;
        }
        return result;
    }

    Outcome optional(const Node& node) {
        while (true) {
            const std::size_t start = at_;
            const std::size_t commitments = commitments_;
            const Outcome outcome = first_of(node.children);
            if (outcome == Outcome::Matched) {
                if (node.kind == Node::Kind::Repeat && at_ > start) continue;
                return outcome;
            }
            const bool may_come = outcome == Outcome::Starved && !finished_;
            return may_come || commitments_ != commitments ? outcome : Outcome::Matched;
        }
    }

    Outcome opening(const Node& node) {
        const Outcome outcome = all(node.children);
        if (outcome == Outcome::Matched) ++commitments_;
        return outcome;
    }

    // An answer may spell what closes it, which therefore counts only at the end of the reply.
    std::size_t find_closing(const Node& exit) {
        const std::string_view marked = rest();
        const std::string& trigger = exit.children[0].phrase.marked();
        const std::size_t start = at_;
        std::size_t found = marked.find(trigger);
        for (; found != std::string_view::npos; found = marked.find(trigger, found + 1)) {
            at_ = start + found;
            const Outcome outcome = match(exit);
            if (outcome == Outcome::Starved || (outcome == Outcome::Matched && rest().empty())) break;
        }
        at_ = start;
        return found;
    }

    Outcome text(const Node& node) {
        const std::string_view marked = rest();
        const bool prose = node.kind == Node::Kind::Prose;
        if (!prose && marked.starts_with(marker_byte)) return Outcome::Failed;
        std::size_t trigger = std::string_view::npos;
        std::size_t settled = marked.size();
        for (const Node& exit : node.children) {
            if (exit.children.empty()) continue;
            const FixedText& phrase = exit.children[0].phrase;
            trigger = std::min(trigger, prose ? marked.find(phrase.marked()) : find_closing(exit));
            settled = std::min(settled, phrase.settled(marked, finished_));
        }
        const bool triggered = trigger != std::string_view::npos;
        std::string_view text = reply_.text.substr(at_, triggered ? trigger : settled);
        if (prose && (triggered || !finished_)) text = trim_right(text);
        add_text(text);
        ++commitments_;
        if (!triggered) return Outcome::Starved;
        at_ += trigger;
        return first_of(node.children);
    }

    // Text after calls starts a new line.
    void add_text(std::string_view text) {
        if (turn_.text.empty()) turn_.text_begin = at_;
        if (!turn_.text.empty() || !turn_.calls.empty()) text = trim_left(text);
        if (!turn_.text.empty() && !text.empty()) turn_.text += '\n';
        turn_.text += text;
    }

    std::span<const ArgumentReader* const> readers_;
    const MarkedText& reply_;
    bool finished_;
    std::size_t at_ = 0;
    std::size_t commitments_ = 0;
    std::string id_;
    Turn turn_;
};

}  // namespace

Turn parse(const Node& tree, std::span<const ArgumentReader* const> readers, const MarkedText& reply, bool finished) {
    return TreeParser(readers, reply, finished).run(tree);
}

}  // namespace surefoot::format
