// A tree of guesses at a sequence's next tokens. A chain is a tree with one branch.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "speculative/drafter.h"
#include "speculative/planner.h"

namespace surefoot {

struct DraftNode {
    Token token = 0;
    Origin origin = Origin::Sampled;
    std::size_t parent = 0;
    std::size_t depth = 0;
    std::vector<Guess> guesses;  // at the token after it, chosen or not
};

struct Draft {
    // The first is the root, which stands for the sequence's last token. The others follow by falling acceptance, so
    // each comes after its parent, and any first few of them are a tree.
    std::vector<DraftNode> nodes{DraftNode{}};
    Proposal proposal;  // for the nodes after the root

    // The planned nodes are those from 1 to this one.
    std::size_t planned() const { return proposal.length; }
    // The planned nodes, by rising depth.
    std::vector<std::size_t> by_depth() const;
    // Among the planned nodes.
    std::optional<std::size_t> child(std::size_t node, Token token) const;
    // Without the root's.
    Tokens tokens_to(std::size_t node) const;
};

}  // namespace surefoot
