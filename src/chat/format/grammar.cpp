#include "chat/format/grammar.h"

#include <fmt/format.h>

#include "constraint/lark.h"

namespace surefoot::format {
namespace {

// Enough for a line end and indentation, and too little for a model to get lost in.
constexpr int longest_blank = 12;
constexpr const char* blank_character = R"(/[ \t\r\n]/)";

template <class Write>
std::string joined(const std::vector<Node>& nodes, std::size_t from, const char* separator, Write write) {
    std::vector<std::string> parts;
    for (std::size_t i = from; i < nodes.size(); ++i) parts.push_back(write(nodes[i]));
    return parts.empty() ? R"("")" : fmt::to_string(fmt::join(parts, separator));
}

class TreeWriter {
public:
    TreeWriter(const LeafRules& leaves, LarkWriter& lark) : leaves_(leaves), lark_(lark) {}

    std::string write(const Node& node) {
        switch (node.kind) {
            case Node::Kind::Literal:
                return leaves_.beside_json ? LarkWriter::json_text(node.text) : lark_.phrase(node.text);
            case Node::Kind::Blank: return fmt::format("{}{{0,{}}}", lark_.terminal(blank_character), longest_blank);
            case Node::Kind::Id: return lark_.terminal("/[A-Za-z0-9_-]{1,64}/");
            case Node::Kind::Index: return lark_.terminal("/[0-9]{1,6}/");
            case Node::Kind::Name: break;
            case Node::Kind::Arguments: return leaves_.arguments.at(node.tool);
            case Node::Kind::Sequence: return all(node.children, 0, " ");
            case Node::Kind::Choice: return lark_.rule(all(node.children, 0, " | "));
            case Node::Kind::Optional: return lark_.rule(all(node.children, 0, " ")) + "?";
            case Node::Kind::Repeat: return lark_.rule(all(node.children, 0, " ")) + "*";
            case Node::Kind::Opening: return lark_.lazy(terminal_of(node));
            case Node::Kind::Prose:
                return lark_.rule(joined(node.children, 0, " | ", [this](const Node& exit) { return prose_to(exit); }));
            case Node::Kind::Answer: return leaves_.answer + " " + lark_.rule(all(node.children, 0, " | "));
        }
        return {};
    }

private:
    std::string all(const std::vector<Node>& nodes, std::size_t from, const char* separator) {
        return joined(nodes, from, separator, [this](const Node& node) { return write(node); });
    }

    std::string prose_to(const Node& exit) {
        if (!leaves_.prose.empty()) return leaves_.prose + " " + write(exit);
        if (exit.children.empty()) return lark_.free_text();
        return lark_.until(exit.children[0].text) + " " + all(exit.children, 1, " ");
    }

    const LeafRules& leaves_;
    LarkWriter& lark_;
};

}  // namespace

std::string terminal_of(const Node& node) {
    switch (node.kind) {
        case Node::Kind::Literal: return lark_literal(node.text);
        case Node::Kind::Blank: return fmt::format("{}*", blank_character);
        case Node::Kind::Choice: return fmt::format("({})", joined(node.children, 0, " | ", terminal_of));
        case Node::Kind::Optional: return fmt::format("({})?", joined(node.children, 0, " ", terminal_of));
        default: return joined(node.children, 0, " ", terminal_of);
    }
}

std::string grammar_of(const Node& tree, const LeafRules& leaves, LarkWriter& lark) {
    return lark.grammar(TreeWriter(leaves, lark).write(tree));
}

}  // namespace surefoot::format
