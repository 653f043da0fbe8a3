#include "hub/quantization.h"

#include <llama-cpp.h>
#include <llama-ext.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "base/error.h"
#include "hub/architecture.h"

namespace surefoot::hub {
namespace {

// Those that need no importance matrix.
constexpr std::array<Quantization, 20> quantizations = {{
    {"f32", LLAMA_FTYPE_ALL_F32},          {"f16", LLAMA_FTYPE_MOSTLY_F16},
    {"bf16", LLAMA_FTYPE_MOSTLY_BF16},     {"q8_0", LLAMA_FTYPE_MOSTLY_Q8_0},
    {"q6_k", LLAMA_FTYPE_MOSTLY_Q6_K},     {"q5_k_m", LLAMA_FTYPE_MOSTLY_Q5_K_M},
    {"q5_k_s", LLAMA_FTYPE_MOSTLY_Q5_K_S}, {"q5_1", LLAMA_FTYPE_MOSTLY_Q5_1},
    {"q5_0", LLAMA_FTYPE_MOSTLY_Q5_0},     {"q4_k_m", LLAMA_FTYPE_MOSTLY_Q4_K_M},
    {"q4_k_s", LLAMA_FTYPE_MOSTLY_Q4_K_S}, {"q4_1", LLAMA_FTYPE_MOSTLY_Q4_1},
    {"q4_0", LLAMA_FTYPE_MOSTLY_Q4_0},     {"iq4_nl", LLAMA_FTYPE_MOSTLY_IQ4_NL},
    {"iq4_xs", LLAMA_FTYPE_MOSTLY_IQ4_XS}, {"mxfp4", LLAMA_FTYPE_MOSTLY_MXFP4_MOE},
    {"q3_k_l", LLAMA_FTYPE_MOSTLY_Q3_K_L}, {"q3_k_m", LLAMA_FTYPE_MOSTLY_Q3_K_M},
    {"q3_k_s", LLAMA_FTYPE_MOSTLY_Q3_K_S}, {"q2_k", LLAMA_FTYPE_MOSTLY_Q2_K},
}};

void set_type(ggml_tensor& tensor, ggml_type type) {
    tensor.type = type;
    tensor.nb[0] = ggml_type_size(type);
    tensor.nb[1] = ggml_row_size(type, tensor.ne[0]);
    tensor.nb[2] = tensor.nb[1] * static_cast<std::size_t>(tensor.ne[1]);
    tensor.nb[3] = tensor.nb[2] * static_cast<std::size_t>(tensor.ne[2]);
}

}  // namespace

const Quantization& find_quantization(std::string_view name) {
    std::string names;
    for (const Quantization& quantization : quantizations) {
        if (quantization.name == name) return quantization;
        names += fmt::format("{}{}", names.empty() ? "" : ", ", quantization.name);
    }
    throw Error(ErrorCode::Unsupported, fmt::format("cannot import as \"{}\"; choose one of {}", name, names));
}

// llama_model_quantize needs a whole F16 GGUF as its input. Its rules alone let an import write the result directly.
void assign_types(const Quantization& quantization, const Architecture& model, std::span<ggml_tensor* const> tensors) {
    const llama_quant_model_desc description{.architecture = model.name.c_str(),
                                             .n_embd = model.width,
                                             .n_ff = model.feed_forward,
                                             .n_layer = model.layers,
                                             .n_head = model.heads,
                                             .n_head_kv = model.kv_heads,
                                             .n_expert = model.experts,
                                             .n_embd_head_k = model.head_size,
                                             .n_embd_head_v = model.head_size};
    const llama_model_ptr outline(llama_quant_model_from_metadata(&description));
    llama_model_quantize_params options = llama_model_quantize_default_params();
    options.ftype = static_cast<llama_ftype>(quantization.file_type);
    const std::unique_ptr<quantize_state_impl, void (*)(quantize_state_impl*)> rules(
        llama_quant_init(outline.get(), &options), llama_quant_free);

    std::vector<ggml_tensor*> matrices;
    for (ggml_tensor* tensor : tensors) {
        if (llama_quant_tensor_allows_quantization(rules.get(), tensor)) matrices.push_back(tensor);
    }
    std::vector<ggml_type> types(matrices.size());
    llama_quant_compute_types(rules.get(), options.ftype, matrices.data(), types.data(), matrices.size());
    for (std::size_t i = 0; i < matrices.size(); ++i) set_type(*matrices[i], types[i]);
}

void assign_projector_types(const Quantization& quantization, std::span<ggml_tensor* const> tensors) {
    const bool exact = quantization.name == "f32" || quantization.name.ends_with("f16");
    for (ggml_tensor* tensor : tensors) {
        if (ggml_n_dims(tensor) != 2 || std::string_view(tensor->name).ends_with("_embd.weight")) continue;
        set_type(*tensor,
                 exact || tensor->ne[0] % ggml_blck_size(GGML_TYPE_Q8_0) != 0 ? GGML_TYPE_F16 : GGML_TYPE_Q8_0);
    }
}

}  // namespace surefoot::hub
