// The tree that describes a reply. grammar.h writes it as Lark, and parser.h reads tokens by it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "constraint/marked_text.h"

namespace surefoot::format {

struct Node {
    enum class Kind : std::uint8_t {
        Literal,    // `text`, in which each spelling of a marker stands for its token
        Blank,      // any short run of white space, usually `text`
        Id,         // a call's id, which the model makes up
        Index,      // a call's number
        Name,       // the tool's name
        Arguments,  // as the format's codec writes them
        Sequence,
        Choice,    // the first child is the usual one
        Optional,  // usually absent
        Repeat,    // any number of times
        // Its children, which hold no marker, at the very start of a reply. Prose cannot begin so.
        Opening,
        // Free text up to a trigger. Each child is a Sequence that begins with one, or is empty if the reply may end.
        Prose,
        Answer,  // text under the request's constraint, with children as for Prose
    };

    Kind kind = Kind::Sequence;
    std::string text;
    std::vector<Node> children;

    // Set by resolve().
    FixedText phrase;
    std::size_t tool = 0;
};

inline Node to_node(Node node) { return node; }
inline Node to_node(std::string_view text) { return {Node::Kind::Literal, std::string(text)}; }

// Each part is a node, or the text of a literal.
template <class... Parts>
Node node_of(Node::Kind kind, Parts&&... parts) {
    Node node{kind};
    (node.children.push_back(to_node(std::forward<Parts>(parts))), ...);
    return node;
}

template <class... Parts>
Node sequence(Parts&&... parts) {
    return node_of(Node::Kind::Sequence, std::forward<Parts>(parts)...);
}

template <class... Parts>
Node choice(Parts&&... parts) {
    return node_of(Node::Kind::Choice, std::forward<Parts>(parts)...);
}

// What a model may add.
template <class... Parts>
Node maybe(Parts&&... parts) {
    return node_of(Node::Kind::Optional, sequence(std::forward<Parts>(parts)...));
}

// What a model may leave out.
template <class... Parts>
Node usually(Parts&&... parts) {
    return choice(sequence(std::forward<Parts>(parts)...), sequence());
}

inline Node blank(std::string usual = "") { return {Node::Kind::Blank, std::move(usual)}; }
inline Node tool_name() { return {Node::Kind::Name}; }
inline Node tool_arguments() { return {Node::Kind::Arguments}; }

// The tree without its variations.
Node usual_form(const Node& node);

// A copy for one tool, in which the name is a literal, sequences are flat, and neighbouring literals are one.
Node resolve(const Node& node, const Vocabulary& vocabulary, std::string_view name = {}, std::size_t tool = 0);

struct CallText {
    std::string_view name;
    std::string_view arguments;
    std::string_view id;
    std::size_t index = 0;
};

// The usual text.
std::string spell(const Node& node, const CallText& call = {});
// The text of every literal, variations included.
std::string literals_of(const Node& node);

}  // namespace surefoot::format
