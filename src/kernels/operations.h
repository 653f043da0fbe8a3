// Reads ggml's nodes as the arguments of our kernels. Each function is empty for a node that its kernel cannot run.
#pragma once

#include <cstddef>
#include <optional>

#include <ggml.h>

#include "kernels/attention.h"
#include "kernels/cache_cells.h"

namespace surefoot::kernels {

constexpr bool has_kernel(ggml_op op) {
    return op == GGML_OP_MUL_MAT || op == GGML_OP_GET_ROWS || op == GGML_OP_FLASH_ATTN_EXT;
}

inline std::size_t extent(const ggml_tensor& tensor, int dimension) {
    return static_cast<std::size_t>(tensor.ne[dimension]);
}

// The start of a row, counting through all dimensions but the first.
const std::byte* row_of(const ggml_tensor& tensor, std::size_t row);

std::optional<PackedMatrix> as_packed_product(const ggml_tensor& node);
std::optional<DenseMatrix> as_dense_product(const ggml_tensor& node);
std::optional<PackedMatrix> as_packed_lookup(const ggml_tensor& node);
// All but the plan, which needs the mask's contents.
std::optional<Attention> as_attention(const ggml_tensor& node, const CacheCells& cells);

}  // namespace surefoot::kernels
