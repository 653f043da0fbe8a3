// The ggml buffer type that repacks weights as llama.cpp loads them.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/weight_format.h"

struct ggml_backend_buffer;
struct ggml_tensor;

namespace surefoot::kernels {

// Adds the buffer type to ggml's CPU back end. ggml copies its list when the first model loads, so this must come
// before that. It changes nothing for a model that is loaded outside a PackingScope.
void register_with_ggml();

// For a buffer in ordinary memory, before it is first written.
void prefer_huge_pages(ggml_backend_buffer& buffer);

// While one lives, the models that this thread loads put their quantized matrices in the buffer type, and give up
// the mapped pages that they came from. Every context of such a model needs a Dispatcher.
class PackingScope {
public:
    // A model that does not fit in memory gets a budget of bytes. Its experts, and the matrices that come after the
    // budget is spent, stay in the mapped file, whose pages the system can drop and read again.
    explicit PackingScope(std::optional<std::uint64_t> budget = {});
    ~PackingScope();
    PackingScope(const PackingScope&) = delete;
    PackingScope& operator=(const PackingScope&) = delete;
};

// Weights in a format that has a kernel, in the buffer type or in ordinary memory. Empty for any other tensor.
std::optional<QuantizedMatrix> quantized_matrix(const ggml_tensor& tensor);

// Whether the tensor is one or more whole matrices of a model, in ordinary memory.
bool is_plain_weights(const ggml_tensor& tensor);

}  // namespace surefoot::kernels
