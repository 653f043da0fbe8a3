#include "support/any_architecture.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <random>
#include <stdexcept>
#include <vector>

#include <ggml-cpp.h>
#include <llama.h>

#include "kernels/weight_buffer.h"
#include "model/backend.h"
#include "support/tiny_model.h"

namespace surefoot::testing {
namespace {

using Shapes = std::map<std::string, std::array<std::int64_t, GGML_MAX_DIMS>>;

constexpr std::uint32_t width = 64;

void set_hyperparameters(gguf_context* file, const std::string& architecture, bool experts) {
    gguf_set_val_str(file, "general.architecture", architecture.c_str());
    const auto key = [&](const char* name) { return architecture + "." + name; };
    const std::map<const char*, std::uint32_t> counts{{"context_length", 1024},
                                                      {"embedding_length", width},
                                                      {"block_count", 2},
                                                      {"feed_forward_length", 96},
                                                      {"attention.head_count", 2},
                                                      {"attention.head_count_kv", 2},
                                                      {"attention.sliding_window", 40},
                                                      {"full_attention_interval", 2},
                                                      {"ssm.conv_kernel", 4},
                                                      {"ssm.inner_size", 2 * width},
                                                      {"ssm.state_size", 32},
                                                      {"ssm.time_step_rank", 4},
                                                      {"ssm.group_count", 2},
                                                      {"expert_count", experts ? 4 : 0},
                                                      {"expert_used_count", experts ? 2 : 0},
                                                      {"expert_feed_forward_length", 32}};
    for (const auto& [name, count] : counts) gguf_set_val_u32(file, key(name).c_str(), count);
    if (architecture == "deepseek2") {
        const std::map<const char*, std::uint32_t> latent{
            {"attention.head_count_kv", 1},     {"attention.q_lora_rank", 32},  {"attention.kv_lora_rank", 32},
            {"attention.key_length", 48},       {"attention.value_length", 32}, {"attention.key_length_mla", 48},
            {"attention.value_length_mla", 32}, {"rope.dimension_count", 16},   {"expert_shared_count", 1}};
        for (const auto& [name, count] : latent) gguf_set_val_u32(file, key(name).c_str(), count);
    }
    gguf_set_val_f32(file, key("attention.layer_norm_epsilon").c_str(), 1e-5F);
    gguf_set_val_f32(file, key("attention.layer_norm_rms_epsilon").c_str(), 1e-5F);
    gguf_set_val_f32(file, key("logit_scale").c_str(), 1);
    gguf_set_val_bool(file, key("use_parallel_residual").c_str(), true);
    if (architecture == "glm4moe") return gguf_set_val_u32(file, key("expert_shared_count").c_str(), 1);
    const std::array<std::int32_t, 4> sections{6, 5, 5, 0};
    gguf_set_arr_data(file, key("rope.dimension_sections").c_str(), GGUF_TYPE_INT32, sections.data(), sections.size());
}

Shapes tensors_of(gguf_context* file) {
    start_backend();
    kernels::register_with_ggml();
    Shapes shapes;
    const auto note = [](ggml_tensor* tensor, void* noted) {
        (*static_cast<Shapes*>(noted))[tensor->name] = std::to_array(tensor->ne);
    };
    llama_model_params params = llama_model_default_params();
    params.n_gpu_layers = 0;
    params.load_mtp = true;
    llama_model* model = llama_model_init_from_user(file, note, &shapes, params);
    if (model == nullptr) throw std::runtime_error(take_backend_errors());
    llama_model_free(model);
    // llama.cpp lists every optional tensor too. These belong to formats that have a scale for each tensor.
    std::erase_if(shapes, [](const auto& entry) { return entry.first.ends_with("scale"); });
    return shapes;
}

}  // namespace

std::string write_architecture(const std::filesystem::path& path, const std::string& architecture, ggml_type type,
                               bool experts, TinyHead head) {
    write_tiny_model(path, {.vocabulary_only = true});
    const gguf_context_ptr file(gguf_init_from_file(path.c_str(), {.no_alloc = true, .ctx = nullptr}));
    set_hyperparameters(file.get(), architecture, experts);
    if (head != TinyHead::None) {
        const std::uint32_t heads = head == TinyHead::Two ? 2 : 1;
        gguf_set_val_u32(file.get(), (architecture + ".block_count").c_str(), 2 + heads);
        gguf_set_val_u32(file.get(), (architecture + ".nextn_predict_layers").c_str(), heads);
    }
    Shapes shapes = tensors_of(file.get());
    std::erase_if(shapes, [head](const auto& entry) {
        const bool of_head = entry.first.starts_with("blk.2.");
        return head == TinyHead::Alone ? entry.first.starts_with("blk.") && !of_head
                                       : head == TinyHead::Stripped && of_head;
    });
    const ggml_context_ptr tensors(ggml_init({.mem_size = std::size_t{32} << 20}));
    std::mt19937 random(1);
    for (const auto& [name, shape] : shapes) {
        const bool matrix = shape[1] > 1 && shape[0] % std::max<std::int64_t>(32, ggml_blck_size(type)) == 0 &&
                            name.find("norm") == std::string::npos && name.ends_with("weight");
        ggml_tensor* tensor =
            ggml_new_tensor(tensors.get(), matrix ? type : GGML_TYPE_F32, GGML_MAX_DIMS, shape.data());
        // A recurrence decays only if its rate is negative.
        const float mean = matrix || name.ends_with("bias") ? 0.0F : name.ends_with("ssm_a") ? -1.0F : 1.0F;
        std::normal_distribution<float> distribution(mean, 0.1F);
        std::vector<float> values(static_cast<std::size_t>(ggml_nelements(tensor)));
        for (float& value : values) value = distribution(random);
        ggml_quantize_chunk(tensor->type, values.data(), tensor->data, 0, ggml_nrows(tensor), shape[0], nullptr);
        gguf_add_tensor(file.get(), ggml_set_name(tensor, name.c_str()));
    }
    if (!gguf_write_to_file(file.get(), path.c_str(), false)) throw std::runtime_error("cannot write " + path.string());
    return path;
}

}  // namespace surefoot::testing
