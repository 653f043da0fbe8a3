#include "kernels/invariance.h"

#include <algorithm>
#include <optional>
#include <vector>

#include <llama-ext.h>
#include <llama.h>

#include "kernels/operations.h"

namespace surefoot::kernels {
namespace {

enum class Rounding : std::uint8_t {
    Fixed,    // it copies, rounds each element on its own, or is one of our kernels
    ByWidth,  // it works on each row alone, but rounds the end of a row differently from the vectors before it
    Unknown,
};

Rounding rounding_of(const ggml_tensor& node, const CacheCells& cells) {
    switch (node.op) {
        case GGML_OP_NONE:
        case GGML_OP_VIEW:
        case GGML_OP_RESHAPE:
        case GGML_OP_PERMUTE:
        case GGML_OP_TRANSPOSE:
        case GGML_OP_DUP:
        case GGML_OP_CPY:
        case GGML_OP_CONT:
        case GGML_OP_CONCAT:
        case GGML_OP_PAD:
        case GGML_OP_REPEAT:
        case GGML_OP_GET_ROWS:
        case GGML_OP_SET_ROWS:
        case GGML_OP_FILL:
        case GGML_OP_ADD:
        case GGML_OP_ADD_ID:
        case GGML_OP_SUB:
        case GGML_OP_MUL:
        case GGML_OP_DIV:
        case GGML_OP_SQR:
        case GGML_OP_SQRT:
        case GGML_OP_CLAMP:
        // ggml's CPU recurrences take one token after another, and keep their state in 32 bits between batches.
        case GGML_OP_SSM_CONV:
        case GGML_OP_SSM_SCAN:
        case GGML_OP_GATED_DELTA_NET: return Rounding::Fixed;
        case GGML_OP_SCALE:
        case GGML_OP_NORM:
        case GGML_OP_RMS_NORM:
        case GGML_OP_L2_NORM:
        case GGML_OP_ROPE:
        case GGML_OP_UNARY:
        // A router's.
        case GGML_OP_SOFT_MAX:
        case GGML_OP_ARGSORT:
        case GGML_OP_SUM_ROWS:
        case GGML_OP_GLU: return Rounding::ByWidth;
        default:
            if (is_rotation(node)) return Rounding::ByWidth;
            return as_quantized_product(node) || as_dense_product(node) || as_attention(node, cells)
                       ? Rounding::Fixed
                       : Rounding::Unknown;
    }
}

struct Step {
    ggml_op op;
    std::int64_t width;  // zero where it does not matter

    bool operator==(const Step&) const = default;
};

// Empty when a node's rounding is unknown.
std::optional<std::vector<Step>> steps_for(llama_context& context, const CacheCells& cells, std::uint32_t tokens,
                                           std::uint32_t outputs) {
    ggml_cgraph* graph = llama_graph_reserve(&context, tokens, 1, outputs);
    if (graph == nullptr) return std::nullopt;
    std::vector<Step> steps;
    for (int index = 0; index < ggml_graph_n_nodes(graph); ++index) {
        const ggml_tensor& node = *ggml_graph_node(graph, index);
        const Rounding rounding = rounding_of(node, cells);
        if (rounding == Rounding::Unknown) return std::nullopt;
        steps.push_back({node.op, rounding == Rounding::ByWidth ? node.ne[0] : 0});
    }
    return steps;
}

}  // namespace

bool is_batch_invariant(llama_context& context, const CacheCells& cells, std::size_t outputs) {
    const std::uint32_t batch = llama_n_ubatch(&context);
    const auto alone = steps_for(context, cells, 1, 1);
    // The largest graph comes last, because llama.cpp lays out its buffers for the last one that was reserved.
    const auto together = steps_for(context, cells, batch, std::min(batch, static_cast<std::uint32_t>(outputs)));
    return alone && alone == together;
}

}  // namespace surefoot::kernels
