// The ggml buffer type that repacks weights as llama.cpp loads them.
#pragma once

#include <optional>

#include "kernels/weight_format.h"

struct ggml_tensor;

namespace surefoot::kernels {

// Adds the buffer type to ggml's CPU back end. ggml copies its list when the first model loads, so this must come
// before that. It changes nothing for a model that is loaded outside a PackingScope.
void register_with_ggml();

// While one lives, the models that this thread loads put their quantized matrices in the buffer type, and give up
// the mapped pages that they came from. Every context of such a model needs a Dispatcher.
class PackingScope {
public:
    PackingScope();
    ~PackingScope();
    PackingScope(const PackingScope&) = delete;
    PackingScope& operator=(const PackingScope&) = delete;
};

// Empty for a tensor that lies in any other buffer.
std::optional<PackedMatrix> packed_matrix(const ggml_tensor& tensor);

}  // namespace surefoot::kernels
