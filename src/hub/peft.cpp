#include "hub/peft.h"

#include <ggml-cpp.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "hub/conversion.h"

namespace surefoot::hub {
namespace {

constexpr const char* peft_weights = "adapter_model.safetensors";
constexpr std::string_view down_suffix = ".lora_A.weight";
constexpr std::string_view up_suffix = ".lora_B.weight";

// Whether llama.cpp keeps the rows of a head's queries and keys in another order than transformers.
bool pairs_rotary_rows(const std::string& architecture) {
    if (architecture == "llama" || architecture == "smollm3" || architecture.starts_with("granite")) return true;
    for (const char* plain : {"qwen2", "qwen3", "qwen3moe", "gemma2", "gemma3"}) {
        if (architecture == plain) return false;
    }
    throw Error(ErrorCode::Unsupported,
                fmt::format("a PEFT folder cannot be read for the architecture {}; convert it with llama.cpp's "
                            "convert_lora_to_gguf.py",
                            architecture));
}

// One module of the checkpoint may be two matrices in the GGUF, one above the other.
std::vector<std::string> targets_of(const std::string& module, const Model& base) {
    static const std::map<std::string, std::vector<std::string>> names{
        {"self_attn.q_proj", {"attn_q"}},          {"self_attn.k_proj", {"attn_k"}},
        {"self_attn.v_proj", {"attn_v"}},          {"self_attn.o_proj", {"attn_output"}},
        {"mlp.gate_proj", {"ffn_gate"}},           {"mlp.up_proj", {"ffn_up"}},
        {"mlp.down_proj", {"ffn_down"}},           {"shared_mlp.input_linear", {"ffn_gate", "ffn_up"}},
        {"shared_mlp.output_linear", {"ffn_down"}}};
    constexpr std::string_view layers = ".layers.";
    const std::size_t at = contains(module, "vision") ? std::string::npos : module.find(layers);
    const std::string rest = at == std::string::npos ? "" : module.substr(at + layers.size());
    const auto found = names.find(rest.substr(rest.find('.') + 1));
    if (found == names.end()) {
        throw Error(ErrorCode::Unsupported,
                    fmt::format("it changes {}, and only a text model's attention and feed-forward matrices can be "
                                "adapted; merge it into the model instead",
                                module));
    }
    std::vector<std::string> targets;
    for (const std::string& name : found->second) {
        const std::string stem = fmt::format("blk.{}.{}", rest.substr(0, rest.find('.')), name);
        targets.push_back(base.has_tensor(stem + "_shexp.weight") && contains(rest, "shared") ? stem + "_shexp.weight"
                                                                                              : stem + ".weight");
    }
    return targets;
}

std::vector<float> values_of(const SourceTensor& matrix) {
    if (matrix.shape.size() != 2 || matrix.bytes == 0)
        throw Error(ErrorCode::InvalidModel, fmt::format("its tensor {} is no matrix", matrix.name));
    matrix.require(matrix.shape);
    std::vector<float> values(static_cast<std::size_t>(matrix.shape[0] * matrix.shape[1]));
    matrix.read(0, values);
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
        throw Error(ErrorCode::InvalidModel,
                    fmt::format("its tensor {} is not finite; the training diverged", matrix.name));
    return values;
}

class PeftConverter {
public:
    PeftConverter(const std::filesystem::path& folder, const Model& base)
        : base_(base), config_(folder / "adapter_config.json") {
        if (config_.text("peft_type", "LORA") != "LORA") config_.refuse("peft_type");
        if (config_.flag("use_dora", false)) config_.refuse("use_dora");
        for (const char* key : {"alpha_pattern", "alora_invocation_tokens", "layer_replication", "target_parameters"}) {
            if (!config_[key].empty()) config_.refuse(key);
        }
        const std::string architecture = base.metadata("general.architecture");
        paired_ = pairs_rotary_rows(architecture);
        gguf_set_val_str(file_.get(), "general.architecture", architecture.c_str());
        gguf_set_val_str(file_.get(), "general.type", "adapter");
        gguf_set_val_str(file_.get(), "adapter.type", "lora");
    }

    void add_all(const Safetensors& weights) {
        for (const auto& [name, tensor] : weights.tensors()) {
            if (!name.ends_with(down_suffix) && !name.ends_with(up_suffix)) {
                throw Error(
                    ErrorCode::Unsupported,
                    fmt::format("it has the tensor {}, which is no LoRA matrix; merge it into the model instead",
                                name));
            }
            const std::string module = name.substr(0, name.size() - down_suffix.size());
            const auto other =
                weights.tensors().find(module + std::string(name.ends_with(up_suffix) ? down_suffix : up_suffix));
            if (other == weights.tensors().end())
                throw Error(ErrorCode::InvalidModel, fmt::format("its tensor {} lacks its other half", name));
            if (name.ends_with(down_suffix)) add_pair(module, tensor, other->second);
        }
    }

    bool write(std::FILE* out) const {
        return gguf_write_to_file_ptr(file_.get(), out, false) && std::fflush(out) == 0;
    }

private:
    // The scale goes into the second matrix, so each pair may have a rank of its own.
    void add_pair(const std::string& module, const SourceTensor& down, const SourceTensor& up) {
        const std::vector<std::string> targets = targets_of(module, base_);
        const std::vector<float> down_values = values_of(down);
        const std::vector<float> up_values = values_of(up);
        const std::int64_t rank = up.shape[1];
        const double divisor = config_.flag("use_rslora", false) ? std::sqrt(rank) : static_cast<double>(rank);
        const auto scale = static_cast<float>(config_.positive("lora_alpha", 8) / divisor);
        const std::int64_t rows = up.shape[0] / std::ssize(targets);
        const auto head_size = static_cast<std::int64_t>(base_.head_size());
        const bool rotary = paired_ && (module.ends_with("q_proj") || module.ends_with("k_proj")) && head_size > 0 &&
                            head_size % 2 == 0 && rows % head_size == 0;
        for (std::int64_t part = 0; part < std::ssize(targets); ++part) {
            std::vector<float> scaled;
            for (std::int64_t row = 0; row < rows; ++row) {
                const std::int64_t from = part * rows + (rotary ? rotary_source(row, head_size) : row);
                for (const float value : std::span(up_values).subspan(from * rank, rank))
                    scaled.push_back(scale * value);
            }
            add(targets[part] + ".lora_a", down.shape[1], down.shape[0], down_values);
            add(targets[part] + ".lora_b", rank, rows, std::move(scaled));
        }
    }

    void add(const std::string& name, std::int64_t columns, std::int64_t rows, std::vector<float> values) {
        const ggml_context_ptr description(ggml_init({ggml_tensor_overhead(), nullptr, true}));
        ggml_tensor* tensor = ggml_new_tensor_2d(description.get(), GGML_TYPE_F32, columns, rows);
        tensor->data = values_.emplace_back(std::move(values)).data();
        gguf_add_tensor(file_.get(), ggml_set_name(tensor, name.c_str()));
    }

    const Model& base_;
    JsonFile config_;
    bool paired_ = false;
    gguf_context_ptr file_{gguf_init_empty()};
    std::deque<std::vector<float>> values_;
};

}  // namespace

void convert_peft(const std::filesystem::path& folder, const Model& base, std::FILE* out) {
    for (const char* name : {"adapter_config.json", peft_weights}) {
        if (std::filesystem::exists(folder / name)) continue;
        throw Error(ErrorCode::InvalidModel,
                    fmt::format("the folder has no {}; name the one that PEFT's save_pretrained wrote", name));
    }
    PeftConverter converter(folder, base);
    converter.add_all(Safetensors(folder, {peft_weights}));
    if (!converter.write(out)) throw Error(ErrorCode::Io, "there is no room for it in the temporary folder");
}

}  // namespace surefoot::hub
