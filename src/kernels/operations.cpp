#include "kernels/operations.h"

#include <bit>

#include "kernels/weight_buffer.h"

namespace surefoot::kernels {
namespace {

bool has_rows_of(const ggml_tensor& tensor, ggml_type type) {
    return tensor.type == type && tensor.nb[0] == ggml_type_size(type);
}

bool is_cache(const ggml_tensor& tensor) {
    return (has_rows_of(tensor, GGML_TYPE_F16) || has_rows_of(tensor, GGML_TYPE_Q8_0)) &&
           extent(tensor, 0) % head_width_unit == 0 && tensor.ne[3] == 1;
}

Rows rows_of(const ggml_tensor& tensor) {
    return {.data = static_cast<std::byte*>(tensor.data),
            .bytes = extent(tensor, 0) * sizeof(float),
            .extents = {extent(tensor, 1), extent(tensor, 2), extent(tensor, 3)},
            .strides = {tensor.nb[1], tensor.nb[2], tensor.nb[3]}};
}

float parameter(const ggml_tensor& node, std::size_t index) { return std::bit_cast<float>(node.op_params[index]); }

std::optional<RowFunction> gate_of(const ggml_tensor& node) {
    constexpr auto gate = RowFunction::Kind::Gate;
    // GELU's approximation by tanh(t), which is 2 * sigmoid(2 * t) - 1.
    constexpr float gelu_factor = 2 * 0.7978845608F;
    switch (ggml_get_glu_op(&node)) {
        case GGML_GLU_OP_SWIGLU: return RowFunction{gate};
        case GGML_GLU_OP_GEGLU:
            return RowFunction{.kind = gate, .factor = gelu_factor, .cubic = gelu_factor * 0.044715F};
        case GGML_GLU_OP_SWIGLU_OAI:
            return RowFunction{.kind = gate, .factor = parameter(node, 2), .shift = 1, .limit = parameter(node, 3)};
        default: return std::nullopt;
    }
}

std::optional<RowFunction> function_of(const ggml_tensor& node) {
    using enum RowFunction::Kind;
    const bool whole_rows = node.src[1] != nullptr && node.src[1]->ne[0] == node.ne[0];
    switch (node.op) {
        case GGML_OP_ADD:
        case GGML_OP_ADD_ID: return whole_rows ? std::optional(RowFunction{Add}) : std::nullopt;
        case GGML_OP_MUL:
            if (whole_rows) return RowFunction{Multiply};
            return node.src[1]->ne[0] == 1 ? std::optional(RowFunction{MultiplyByFirst}) : std::nullopt;
        case GGML_OP_SCALE:
            if (parameter(node, 1) != 0) return std::nullopt;
            return RowFunction{.kind = Scale, .factor = parameter(node, 0)};
        case GGML_OP_RMS_NORM: return RowFunction{.kind = RmsNorm, .epsilon = parameter(node, 0)};
        case GGML_OP_GLU: return gate_of(node);
        default: return std::nullopt;
    }
}

CacheView view_of(const ggml_tensor& tensor) {
    return {.data = static_cast<const std::byte*>(tensor.data),
            .cell_stride = tensor.nb[1],
            .head_stride = tensor.nb[2],
            .width = extent(tensor, 0),
            .quantized = tensor.type == GGML_TYPE_Q8_0};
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

bool is_product(const ggml_tensor& node) {
    const bool plain = node.op == GGML_OP_MUL_MAT && (ggml_is_matrix(node.src[0]) || node.ne[3] == 1);
    const bool experts = node.op == GGML_OP_MUL_MAT_ID && has_rows_of(*node.src[2], GGML_TYPE_I32);
    return (plain || experts) && has_rows_of(*node.src[1], GGML_TYPE_F32);
}

std::optional<QuantizedMatrix> as_quantized_product(const ggml_tensor& node) {
    return is_product(node) ? quantized_matrix(*node.src[0]) : std::nullopt;
}

std::optional<ExpertChoices> choices_of(const ggml_tensor& product) {
    if (product.op != GGML_OP_MUL_MAT_ID) return std::nullopt;
    const ggml_tensor& ids = *product.src[2];
    return ExpertChoices{
        .ids = static_cast<const std::byte*>(ids.data), .per_token = extent(ids, 0), .token_stride = ids.nb[1]};
}

std::optional<QuantizedMatrix> as_packed_lookup(const ggml_tensor& node) {
    const auto table = node.op == GGML_OP_GET_ROWS ? quantized_matrix(*node.src[0]) : std::nullopt;
    return table && table->packed ? table : std::nullopt;
}

bool is_rotation(const ggml_tensor& node) {
    return node.op == GGML_OP_MUL_MAT && node.op_params[1] == GGML_HINT_SRC0_IS_HADAMARD;
}

std::optional<DenseMatrix> as_dense_product(const ggml_tensor& node) {
    if (!is_product(node) || !is_plain_weights(*node.src[0])) return std::nullopt;
    const ggml_tensor& weights = *node.src[0];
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

std::optional<RowOperation> as_row_operation(const ggml_tensor& node) {
    const std::optional<RowFunction> function = function_of(node);
    const auto is_floats = [](const ggml_tensor* tensor) {
        return tensor == nullptr || has_rows_of(*tensor, GGML_TYPE_F32);
    };
    if (!function || !is_floats(&node) || !is_floats(node.src[0]) || !is_floats(node.src[1])) return std::nullopt;
    RowOperation operation{.function = *function, .output = rows_of(node), .left = rows_of(*node.src[0])};
    if (node.src[1] != nullptr) {
        operation.right = rows_of(*node.src[1]);
    } else if (node.op == GGML_OP_GLU) {
        // One row holds both halves, and a parameter says whether the gate comes second.
        operation.right = operation.left;
        operation.right.bytes = operation.left.bytes = operation.output.bytes;
        (node.op_params[1] != 0 ? operation.left : operation.right).data += operation.output.bytes;
    }
    if (node.op == GGML_OP_ADD_ID) {
        const ggml_tensor& ids = *node.src[2];
        operation.ids = {.data = static_cast<std::byte*>(ids.data),
                         .bytes = sizeof(std::int32_t),
                         .extents = {extent(ids, 0), extent(ids, 1), 1},
                         .strides = {ids.nb[0], ids.nb[1], 0}};
    }
    return operation;
}

std::optional<Attention> as_attention(const ggml_tensor& node, const CacheCells& cells) {
    if (node.op != GGML_OP_FLASH_ATTN_EXT) return std::nullopt;
    const ggml_tensor& queries = *node.src[0];
    const ggml_tensor& keys = *node.src[1];
    const ggml_tensor& values = *node.src[2];
    const ggml_tensor* mask = node.src[3];
    const ggml_tensor* sinks = node.src[4];
    const float alibi_bias = parameter(node, 1);
    // A mask that the graph computes has no contents yet when the plan is made.
    const bool plain_mask = mask != nullptr && mask->op == GGML_OP_NONE && has_rows_of(*mask, GGML_TYPE_F16) &&
                            ggml_is_matrix(mask) && alibi_bias == 0;
    if (!plain_mask || !has_rows_of(queries, GGML_TYPE_F32) || queries.ne[3] != 1 || !is_cache(keys) ||
        !is_cache(values) || keys.ne[2] != values.ne[2] || !cells.holds(keys)) {
        return std::nullopt;
    }
    return Attention{.query_heads = extent(queries, 2),
                     .cache_heads = extent(keys, 2),
                     .queries = static_cast<const float*>(queries.data),
                     .query_token_stride = queries.nb[1] / sizeof(float),
                     .query_head_stride = queries.nb[2] / sizeof(float),
                     .keys = view_of(keys),
                     .values = view_of(values),
                     .scale = parameter(node, 0),
                     .softcap = parameter(node, 2),
                     .sinks = sinks != nullptr ? static_cast<const float*>(sinks->data) : nullptr,
                     .output = static_cast<float*>(node.data)};
}

}  // namespace surefoot::kernels
