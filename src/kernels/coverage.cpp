#include "kernels/coverage.h"

#include <ggml-backend.h>
#include <llama-ext.h>

#include "kernels/operations.h"

namespace surefoot::kernels {
namespace {

bool is_offloaded(ggml_backend_buffer& buffer) {
    ggml_backend_dev_t device = ggml_backend_buft_get_device(ggml_backend_buffer_get_type(&buffer));
    return device != nullptr && ggml_backend_dev_type(device) != GGML_BACKEND_DEVICE_TYPE_CPU;
}

}  // namespace

Coverage coverage_of(llama_context& context) {
    Coverage coverage;
    const CacheCells cells(context);
    ggml_cgraph* graph = llama_graph_reserve(&context, 1, 1, 1);
    for (int index = 0; graph != nullptr && index < ggml_graph_n_nodes(graph); ++index) {
        const ggml_tensor& node = *ggml_graph_node(graph, index);
        if (node.op == GGML_OP_FLASH_ATTN_EXT && !as_attention(node, cells)) coverage.stock.insert("attention");
        if ((node.op != GGML_OP_MUL_MAT && node.op != GGML_OP_MUL_MAT_ID) || is_rotation(node)) continue;
        const ggml_tensor& matrix = *node.src[0];
        if (matrix.buffer == nullptr ||
            ggml_backend_buffer_get_usage(matrix.buffer) != GGML_BACKEND_BUFFER_USAGE_WEIGHTS) {
            coverage.stock.insert("products of activations");
            continue;
        }
        coverage.matrix_bytes += ggml_nbytes(&matrix);
        if (as_quantized_product(node) || as_dense_product(node)) {
            coverage.covered_bytes += ggml_nbytes(&matrix);
        } else if (is_offloaded(*matrix.buffer)) {
            coverage.stock.insert("the layers on other devices");
        } else {
            coverage.stock.insert(ggml_type_name(matrix.type) + std::string(" matrices"));
        }
    }
    return coverage;
}

}  // namespace surefoot::kernels
