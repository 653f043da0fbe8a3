// Writes the tree of a reply as a Lark grammar.
#pragma once

#include <string>
#include <vector>

#include "chat/format/lark_writer.h"
#include "chat/format/node.h"

namespace surefoot::format {

// Lark expressions for the leaves that belong to a request.
struct LeafRules {
    std::vector<std::string> arguments;  // by tool
    std::string answer;
    std::string prose;         // if empty, any text
    bool beside_json = false;  // calls and a JSON answer begin alike
};

// `tree` comes from resolve().
std::string grammar_of(const Node& tree, const LeafRules& leaves, LarkWriter& lark);

// The body of a terminal, for a node that holds only literals and white space.
std::string terminal_of(const Node& node);

}  // namespace surefoot::format
