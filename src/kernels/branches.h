// Lets the tokens of one sequence in a batch form a tree. llama.cpp gives siblings the same position and would let them
// see each other, so this mends its masks, and afterwards frees the cells of the branches that were not taken.
//
// llama.cpp's own way is a sequence for each branch. That costs time for each cell of the context at every step, and
// keeps a sliding window from reusing its cells.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "kernels/cache_cells.h"

namespace surefoot::kernels {

// A token of a batch, and another of its sequence that is not its ancestor.
struct HiddenToken {
    std::size_t from;
    std::size_t token;
};

class Branches {
public:
    // For the next batch; empty if it has no branches.
    void set(std::vector<HiddenToken> hidden);

    // Shown each node that writes to a cache, it learns the cell of each token.
    void note_write(const ggml_tensor& set_rows, const CacheCells& cells);
    void mend(const ggml_tensor& mask, const ggml_tensor& keys, const CacheCells& cells) const;
    // For tokens of the last batch, before anything else changes the cache.
    void free_cells(std::span<const std::size_t> tokens) const;

private:
    std::vector<HiddenToken> hidden_;
    std::map<const llama_kv_cache*, std::vector<std::int64_t>> cells_;  // by token
};

}  // namespace surefoot::kernels
