#include "model/batch_tree.h"

#include <algorithm>
#include <map>

#include "base/error.h"

namespace surefoot {

BatchTree::BatchTree(std::span<const Decoder::Input> batch) {
    std::map<Slot, std::optional<std::size_t>> last_inputs;
    for (const Decoder::Input& input : batch) {
        std::optional<std::size_t>& last = last_inputs[input.slot];
        const std::optional<std::size_t> parent = input.parent ? input.parent : last;
        if (parent != last) {
            if (!last || !parent || *parent > *last || slot(*parent) != input.slot || depth(*parent) + 1 < depth(*last))
                throw Error(ErrorCode::Internal, "an input of a batch has no place under its parent");
            if (!has_branches(input.slot)) branching_.push_back(input.slot);
        }
        last = nodes_.size();
        nodes_.push_back({input.slot, input.token, parent, parent ? depth(*parent) + 1 : 0});
    }
}

bool BatchTree::has_branches(Slot slot) const { return std::ranges::find(branching_, slot) != branching_.end(); }

Tokens BatchTree::tokens_to(std::size_t input) const {
    Tokens tokens(depth(input) + 1);
    for (std::optional<std::size_t> at = input; at; at = nodes_[*at].parent) tokens[depth(*at)] = nodes_[*at].token;
    return tokens;
}

std::vector<std::size_t> BatchTree::off_path(std::size_t input) const {
    std::vector<std::size_t> others;
    std::optional<std::size_t> on_path = input;
    for (std::size_t at = nodes_.size(); on_path && at-- > 0;) {
        if (at == *on_path) {
            on_path = nodes_[at].parent;
        } else if (slot(at) == slot(input)) {
            others.push_back(at);
        }
    }
    return others;
}

}  // namespace surefoot
