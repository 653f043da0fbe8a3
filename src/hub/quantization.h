// The quantizations that an import can write, and the type that each gives to each tensor.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

struct ggml_tensor;

namespace surefoot::hub {

struct Architecture;

struct Quantization {
    std::string_view name;
    std::uint32_t file_type;  // llama_ftype
};

// Throws Unsupported, with the list of names.
const Quantization& find_quantization(std::string_view name);

// Sets the type and strides of F32 tensors, given in the order of their layers, by llama-quantize's own rules. The
// mixed quantizations spend more bits on some tensors, and a row that no block divides gets another type.
void assign_types(const Quantization& quantization, const Architecture& model, std::span<ggml_tensor* const> tensors);
// The same for an image encoder, whose matrices are F16 beside an unquantized model, and otherwise Q8_0.
void assign_projector_types(const Quantization& quantization, std::span<ggml_tensor* const> tensors);

}  // namespace surefoot::hub
