#include "kernels/operations.h"

#include <array>
#include <cstring>

#include <ggml-backend.h>

#include "kernels/weight_buffer.h"

namespace surefoot::kernels {
namespace {

bool has_rows_of(const ggml_tensor& tensor, ggml_type type) {
    return tensor.type == type && tensor.nb[0] == ggml_type_size(type);
}

bool is_half_cache(const ggml_tensor& tensor) {
    return has_rows_of(tensor, GGML_TYPE_F16) && extent(tensor, 0) % head_width_unit == 0 && tensor.ne[3] == 1;
}

CacheView view_of(const ggml_tensor& tensor) {
    return {.data = static_cast<const std::byte*>(tensor.data),
            .cell_stride = tensor.nb[1],
            .head_stride = tensor.nb[2],
            .width = extent(tensor, 0)};
}

}  // namespace

const std::byte* row_of(const ggml_tensor& tensor, std::size_t row) {
    const auto* data = static_cast<const std::byte*>(tensor.data);
    for (int dimension = 1; row != 0; ++dimension) {
        data += row % extent(tensor, dimension) * tensor.nb[dimension];
        row /= extent(tensor, dimension);
    }
    return data;
}

std::optional<PackedMatrix> as_packed_product(const ggml_tensor& node) {
    return node.op == GGML_OP_MUL_MAT ? packed_matrix(*node.src[0]) : std::nullopt;
}

std::optional<PackedMatrix> as_packed_lookup(const ggml_tensor& node) {
    return node.op == GGML_OP_GET_ROWS ? packed_matrix(*node.src[0]) : std::nullopt;
}

std::optional<DenseMatrix> as_dense_product(const ggml_tensor& node) {
    if (node.op != GGML_OP_MUL_MAT || !has_rows_of(*node.src[1], GGML_TYPE_F32)) return std::nullopt;
    const ggml_tensor& weights = *node.src[0];
    if (weights.buffer == nullptr || !ggml_backend_buffer_is_host(weights.buffer) ||
        ggml_backend_buffer_get_usage(weights.buffer) != GGML_BACKEND_BUFFER_USAGE_WEIGHTS ||
        !ggml_is_matrix(&weights) || !ggml_is_contiguous(&weights)) {
        return std::nullopt;
    }
    DenseMatrix matrix{
        .rows = extent(weights, 1), .columns = extent(weights, 0), .data = static_cast<const std::byte*>(weights.data)};
    switch (weights.type) {
        case GGML_TYPE_F32: matrix.format = DenseFormat::F32; break;
        case GGML_TYPE_F16: matrix.format = DenseFormat::F16; break;
        case GGML_TYPE_BF16: matrix.format = DenseFormat::BF16; break;
        default: return std::nullopt;
    }
    return matrix;
}

std::optional<Attention> as_attention(const ggml_tensor& node, const CacheCells& cells) {
    if (node.op != GGML_OP_FLASH_ATTN_EXT) return std::nullopt;
    const ggml_tensor& queries = *node.src[0];
    const ggml_tensor& keys = *node.src[1];
    const ggml_tensor& values = *node.src[2];
    const ggml_tensor* mask = node.src[3];
    const ggml_tensor* sinks = node.src[4];
    std::array<float, 3> parameters{};
    std::memcpy(parameters.data(), node.op_params, sizeof parameters);
    const auto [scale, alibi_bias, softcap] = parameters;
    // A mask that the graph computes has no contents yet when the plan is made.
    const bool plain_mask = mask != nullptr && mask->op == GGML_OP_NONE && has_rows_of(*mask, GGML_TYPE_F16) &&
                            ggml_is_matrix(mask) && alibi_bias == 0;
    if (!plain_mask || !has_rows_of(queries, GGML_TYPE_F32) || queries.ne[3] != 1 || !is_half_cache(keys) ||
        !is_half_cache(values) || keys.ne[2] != values.ne[2] || !cells.holds(keys)) {
        return std::nullopt;
    }
    return Attention{.query_heads = extent(queries, 2),
                     .cache_heads = extent(keys, 2),
                     .queries = static_cast<const float*>(queries.data),
                     .query_token_stride = queries.nb[1] / sizeof(float),
                     .query_head_stride = queries.nb[2] / sizeof(float),
                     .keys = view_of(keys),
                     .values = view_of(values),
                     .scale = scale,
                     .softcap = softcap,
                     .sinks = sinks != nullptr ? static_cast<const float*>(sinks->data) : nullptr,
                     .output = static_cast<float*>(node.data)};
}

}  // namespace surefoot::kernels
