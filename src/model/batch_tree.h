// Which input of a batch follows which. A slot's inputs are a chain, unless some name an earlier one as their parent.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "model/decoder.h"

namespace surefoot {

class BatchTree {
public:
    BatchTree() = default;
    // Throws Internal for a parent in another slot or later in the batch, or for inputs that are not by rising depth.
    explicit BatchTree(std::span<const Decoder::Input> batch);

    // How many of the batch's inputs lead up to this one.
    std::size_t depth(std::size_t input) const { return nodes_.at(input).depth; }
    Slot slot(std::size_t input) const { return nodes_.at(input).slot; }
    bool has_branches(Slot slot) const;

    // The tokens from its slot's first input to this one.
    Tokens tokens_to(std::size_t input) const;
    // The other inputs of its slot.
    std::vector<std::size_t> off_path(std::size_t input) const;

private:
    struct Node {
        Slot slot;
        Token token;
        std::optional<std::size_t> parent;
        std::size_t depth;
    };

    std::vector<Node> nodes_;
    std::vector<Slot> branching_;
};

}  // namespace surefoot
