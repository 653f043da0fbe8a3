#include "chat/format/node.h"

namespace surefoot::format {
namespace {

void append_flat(std::vector<Node>& nodes, Node node, const Vocabulary& vocabulary) {
    if (node.kind == Node::Kind::Sequence) {
        for (Node& child : node.children) append_flat(nodes, std::move(child), vocabulary);
    } else if (node.kind == Node::Kind::Literal && !nodes.empty() && nodes.back().kind == Node::Kind::Literal) {
        nodes.back().phrase = FixedText(nodes.back().text += node.text, vocabulary);
    } else if (node.kind != Node::Kind::Literal || !node.text.empty()) {
        nodes.push_back(std::move(node));
    }
}

}  // namespace

Node usual_form(const Node& node) {
    switch (node.kind) {
        case Node::Kind::Blank: return to_node(node.text);
        case Node::Kind::Choice: return usual_form(node.children.at(0));
        case Node::Kind::Optional:
        case Node::Kind::Repeat: return sequence();
        case Node::Kind::Sequence:
        case Node::Kind::Opening: {
            Node usual = sequence();
            for (const Node& child : node.children) usual.children.push_back(usual_form(child));
            return usual;
        }
        default: return node;
    }
}

Node resolve(const Node& node, const Vocabulary& vocabulary, std::string_view name, std::size_t tool) {
    Node bound = node.kind == Node::Kind::Name ? to_node(name) : Node{node.kind, node.text};
    bound.tool = tool;
    if (bound.kind == Node::Kind::Literal) bound.phrase = FixedText(bound.text, vocabulary);
    for (const Node& child : node.children) {
        if (node.kind == Node::Kind::Sequence) {
            append_flat(bound.children, resolve(child, vocabulary, name, tool), vocabulary);
        } else {
            bound.children.push_back(resolve(child, vocabulary, name, tool));
        }
    }
    return bound;
}

std::string spell(const Node& node, const CallText& call) {
    switch (node.kind) {
        case Node::Kind::Name: return std::string(call.name);
        case Node::Kind::Arguments: return std::string(call.arguments);
        case Node::Kind::Id: return std::string(call.id);
        case Node::Kind::Index: return std::to_string(call.index);
        case Node::Kind::Choice: return spell(node.children.at(0), call);
        case Node::Kind::Optional:
        case Node::Kind::Repeat: return {};
        default: {
            std::string text = node.text;
            for (const Node& child : node.children) text += spell(child, call);
            return text;
        }
    }
}

std::string literals_of(const Node& node) {
    std::string text = node.text;
    for (const Node& child : node.children) text += literals_of(child);
    return text;
}

}  // namespace surefoot::format
