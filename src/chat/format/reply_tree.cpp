#include "chat/format/reply_tree.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "chat/format/atoms.h"

namespace surefoot::format {
namespace {

bool holds(const Node& node, Node::Kind kind) {
    return node.kind == kind || std::ranges::any_of(node.children, [kind](const Node& n) { return holds(n, kind); });
}

class TreeBuilder {
public:
    TreeBuilder(const ReplyFormat& format, const TreeTerms& terms, const Vocabulary& vocabulary)
        : format_(format), calls_(format.calls), terms_(terms), vocabulary_(vocabulary) {}

    Node build() const {
        if (terms_.tools.empty() && terms_.wrapped && format_.text && !format_.text->announced_by.empty()) {
            Node wrapped = text();
            wrapped.children[0] = node_of(Node::Kind::Opening, fixed(blank()), wrapped.children[0]);
            return choice(std::move(wrapped), node_of(Node::Kind::Prose, sequence()));
        }
        if (terms_.tools.empty()) return text();
        const Node lead = calls_.blank_before ? blank() : sequence();
        if (terms_.required) return sequence(lead, leading_calls());
        if (terms_.constrained) return sequence(lead, choice(leading_calls(), text()));
        if (!terms_.wrapped && calls_.whole_reply) return choice(leading_calls(), text());
        if (!terms_.wrapped) return calls_.bare_open ? choice(calls_known_by_name(*calls_.bare_open), text()) : text();
        Node reply = choice(sequence(lead, leading_calls()), text());
        if (calls_.preamble) {
            const Node exit = sequence(fixed(to_node(calls_.preamble->close)), choice(leading_calls(), text()));
            reply.children.push_back(
                sequence(fixed(calls_.preamble->open), node_of(Node::Kind::Prose, exit, sequence())));
        }
        return reply;
    }

private:
    Node fixed(const Node& node) const { return resolve(node, vocabulary_); }

    // One call of any tool. The text of `before` is joined to the tool's.
    Node any_call(const Node& before, const Node& call) const {
        Node any = choice();
        for (std::size_t tool = 0; tool < terms_.tools.size(); ++tool)
            any.children.push_back(resolve(sequence(before, call), vocabulary_, terms_.tools[tool], tool));
        return any;
    }

    // What follows the first call.
    Node further_calls(bool may_omit_close = false) const {
        Node rest = sequence();
        if (terms_.parallel && calls_.separator) {
            rest.children.push_back(
                node_of(Node::Kind::Repeat, sequence(fixed(*calls_.separator), any_call(sequence(), calls_.call))));
        }
        rest.children.push_back(fixed(may_omit_close ? usually(calls_.close) : calls_.close));
        const std::string trigger = trigger_of(calls_.open, vocabulary_);
        // Only a marker keeps a further call from being taken for text.
        if (calls_.text_after && !terms_.required && !terms_.constrained && vocabulary_.control_at(trigger)) {
            rest.children.push_back(node_of(Node::Kind::Prose, sequence()));
        } else if (terms_.thinks && format_.thought && !trigger.empty()) {
            // A model that calls inside its thought may close that afterwards.
            rest.children.push_back(fixed(maybe(blank(), format_.thought->close)));
        }
        return rest;
    }

    // Calls with which the reply begins.
    Node leading_calls() const {
        const bool beside_prose = !terms_.required && !terms_.constrained;
        if (calls_.whole_reply && !beside_prose)
            return sequence(any_call(usual_form(calls_.open), usual_form(calls_.call)), further_calls());
        if (!calls_.whole_reply || holds(calls_.open, Node::Kind::Opening))
            return sequence(fixed(calls_.open), any_call(sequence(), calls_.call), further_calls());
        return calls_known_by_name(calls_.open);
    }

    // Calls at the start of a reply, where it takes a tool's name to tell them from prose.
    Node calls_known_by_name(const Node& open) const {
        Node first = any_call(open, calls_.call);
        for (Node& call : first.children) call.children[0] = node_of(Node::Kind::Opening, blank(), call.children[0]);
        return sequence(std::move(first), further_calls());
    }

    // Adds an exit that begins with the trigger of `open`.
    void add_exit(Node& text, const Node& open, Node then) const {
        const std::string trigger = trigger_of(open, vocabulary_);
        if (trigger.empty()) return;
        Node exit = fixed(sequence(open));
        const std::string rest(trim_left(exit.children[0].text).substr(trigger.size()));
        exit.children[0] = fixed(to_node(rest));
        exit.children.insert(exit.children.begin(), fixed(to_node(trigger)));
        exit.children.push_back(std::move(then));
        text.children.push_back(std::move(exit));
    }

    Node text() const {
        Node text{terms_.constrained ? Node::Kind::Answer : Node::Kind::Prose};
        const auto add_calls = [&](const Node& open, bool may_omit_close) {
            add_exit(text, open, sequence(any_call(sequence(), calls_.call), further_calls(may_omit_close)));
        };
        if (!terms_.tools.empty() && !terms_.constrained && !calls_.whole_reply) {
            if (calls_.open_after_text) add_calls(*calls_.open_after_text, false);
            if (!calls_.open_after_text || !terms_.wrapped) add_calls(calls_.open, false);
            if (calls_.short_open) add_calls(*calls_.short_open, true);
        }
        const bool wrapped = terms_.wrapped && format_.text;
        // With no tools, Guide hides the wrapper of an answer, and at its end it can hide only a token.
        const bool hidden = terms_.constrained && terms_.tools.empty();
        if (wrapped && (!hidden || closing_token(*format_.text, vocabulary_)))
            add_exit(text, to_node(format_.text->close), sequence());
        text.children.push_back(sequence());
        return wrapped ? sequence(fixed(format_.text->open), std::move(text)) : text;
    }

    const ReplyFormat& format_;
    const CallSyntax& calls_;
    const TreeTerms& terms_;
    const Vocabulary& vocabulary_;
};

}  // namespace

std::string trigger_of(const Node& open, const Vocabulary& vocabulary) {
    const Node flat = resolve(sequence(open), vocabulary);
    if (flat.children.empty() || flat.children[0].kind != Node::Kind::Literal) return {};
    const std::string_view text = trim_left(flat.children[0].text);
    const std::size_t tag = tag_size(text, vocabulary);
    return std::string(tag > 0 ? text.substr(0, tag) : trim_right(text.substr(0, text.find('"'))));
}

std::optional<Token> closing_token(const Wrapper& wrapper, const Vocabulary& vocabulary) {
    const std::optional<Token> token = vocabulary.control_at(wrapper.close);
    return token && vocabulary.piece(*token) == wrapper.close ? token : std::nullopt;
}

Node reply_tree(const ReplyFormat& format, const TreeTerms& terms, const Vocabulary& vocabulary) {
    return TreeBuilder(format, terms, vocabulary).build();
}

}  // namespace surefoot::format
