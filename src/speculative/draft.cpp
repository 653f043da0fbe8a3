#include "speculative/draft.h"

#include <algorithm>
#include <numeric>

namespace surefoot {

std::vector<std::size_t> Draft::by_depth() const {
    std::vector<std::size_t> order(planned());
    std::iota(order.begin(), order.end(), 1);
    std::ranges::stable_sort(order, {}, [this](std::size_t node) { return nodes[node].depth; });
    return order;
}

std::optional<std::size_t> Draft::child(std::size_t node, Token token) const {
    for (std::size_t other = node + 1; other <= planned(); ++other) {
        if (nodes[other].parent == node && nodes[other].token == token) return other;
    }
    return std::nullopt;
}

Tokens Draft::tokens_to(std::size_t node) const {
    Tokens tokens(nodes[node].depth);
    for (; node != 0; node = nodes[node].parent) tokens[nodes[node].depth - 1] = nodes[node].token;
    return tokens;
}

}  // namespace surefoot
