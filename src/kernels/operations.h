// Reads ggml's nodes as the arguments of our kernels. Each function is empty for a node that its kernel cannot run.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>

#include <ggml.h>

#include "kernels/attention.h"
#include "kernels/cache_cells.h"
#include "kernels/routing.h"
#include "kernels/row_chain.h"

namespace surefoot::kernels {

constexpr bool has_kernel(ggml_op op) {
    constexpr std::array taken{GGML_OP_MUL_MAT,  GGML_OP_MUL_MAT_ID, GGML_OP_GET_ROWS, GGML_OP_FLASH_ATTN_EXT,
                               GGML_OP_ADD,      GGML_OP_ADD_ID,     GGML_OP_MUL,      GGML_OP_SCALE,
                               GGML_OP_RMS_NORM, GGML_OP_GLU};
    return std::ranges::find(taken, op) != taken.end();
}

inline std::size_t extent(const ggml_tensor& tensor, int dimension) {
    return static_cast<std::size_t>(tensor.ne[dimension]);
}

// The start of a row, counting through all dimensions but the first.
const std::byte* row_of(const ggml_tensor& tensor, std::size_t row);

// llama.cpp rotates what goes into a quantized cache. ggml does that with a fast Hadamard transform of each row.
bool is_rotation(const ggml_tensor& node);

// By one matrix, by one for each head, or by the experts that src[2] names. This does not look at the weights.
bool is_product(const ggml_tensor& node);
std::optional<QuantizedMatrix> as_quantized_product(const ggml_tensor& node);
std::optional<DenseMatrix> as_dense_product(const ggml_tensor& node);
std::optional<ExpertChoices> choices_of(const ggml_tensor& product);
std::optional<QuantizedMatrix> as_packed_lookup(const ggml_tensor& node);
std::optional<RowOperation> as_row_operation(const ggml_tensor& node);
// All but the plan, which needs the mask's contents.
std::optional<Attention> as_attention(const ggml_tensor& node, const CacheCells& cells);

}  // namespace surefoot::kernels
