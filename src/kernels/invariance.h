// Decides whether a model's logits are independent of the batch, by inspecting its graph. It keeps no list of models.
#pragma once

#include "kernels/cache_cells.h"

struct llama_context;

namespace surefoot::kernels {

// True when the graphs for one token and for a full batch have the same nodes, and each node either runs on our
// kernels or treats every token's row on its own. `outputs` is the most outputs that a batch may have.
bool is_batch_invariant(llama_context& context, const CacheCells& cells, std::size_t outputs);

}  // namespace surefoot::kernels
