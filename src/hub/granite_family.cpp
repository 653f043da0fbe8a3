// Reads Granite's configurations: a Llama with four multipliers, which may have experts and Mamba-2 layers.
#include <gguf.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/json.h"
#include "hub/translator.h"

namespace surefoot::hub {
namespace {

constexpr std::uint32_t most_experts = 512;

// For each layer, whether it is Mamba-2 and not attention.
std::vector<bool> recurrent_layers(const JsonFile& config, std::uint32_t layers) {
    const Json& types = config["layer_types"];
    if (!types.is_array() || types.size() != layers) config.fail("layer_types", "must list every layer");
    std::vector<bool> recurrent;
    for (const Json& type : types) {
        recurrent.push_back(type == "mamba" || type == "linear_attention");
        if (!recurrent.back() && type != "attention" && type != "full_attention") config.refuse("layer_types");
    }
    // llama.cpp's hybrid needs an attention layer.
    if (std::ranges::count(recurrent, false) == 0) config.refuse("layer_types");
    return recurrent;
}

struct MambaSizes {
    MambaSizes(const JsonFile& config, std::uint32_t width)
        : inner(2 * width),
          heads(config.count("mamba_n_heads", 128)),
          state(config.count("mamba_d_state", 256, 4096)),
          kernel(config.count("mamba_d_conv", 4, 64)) {}

    std::uint32_t inner;
    std::uint32_t heads;
    std::uint32_t state;
    std::uint32_t kernel;
};

}  // namespace

// transformers calls every Granite 4 a hybrid mixture of experts. In llama.cpp it is named for the parts that it has.
void Translator::read_granite() {
    const bool fourth = model_.name == "granitemoehybrid";
    const std::uint32_t layers = config_.count("num_hidden_layers", {}, most_layers);
    const std::vector<bool> recurrent = fourth ? recurrent_layers(config_, layers) : std::vector<bool>(layers);
    const bool hybrid = std::ranges::count(recurrent, true) > 0;
    if (model_.name != "granite" && !(fourth && config_["num_local_experts"] == 0)) {
        model_.experts = config_.count("num_local_experts", 8, most_experts);
    }
    model_.name = hybrid ? "granitehybrid" : model_.experts > 0 ? "granitemoe" : "granite";

    read_decoder();
    set_number("embedding_scale", config_.positive("embedding_multiplier", 1));
    set_number("attention.scale", config_.positive("attention_multiplier", 1));
    set_number("residual_scale", config_.positive("residual_multiplier", 1));
    set_number("logit_scale", config_.positive("logits_scaling", 1));
    if (fourth && config_.text("position_embedding_type") != "rope") {
        if (model_.name == "granitemoe") config_.refuse("position_embedding_type");
        // This key is llama.cpp's switch for Granite's rotation.
        gguf_set_val_bool(metadata_, key_of("rope.scaling.finetuned").c_str(), false);
    }
    const std::uint32_t shared = fourth ? config_.count("shared_intermediate_size", 1024) : 0;
    if (model_.experts > 0) {
        set_count("expert_count", model_.experts);
        set_count("expert_used_count",
                  config_.count("num_experts_per_tok", std::min(2U, model_.experts), model_.experts));
        if (fourth) set_count("expert_shared_feed_forward_length", shared);
    } else if (fourth) {
        model_.feed_forward = shared;
    }
    if (hybrid) {
        read_mamba();
        for (const bool mamba : recurrent) model_.kv_heads_by_layer.push_back(mamba ? 0 : model_.kv_heads);
    }

    for (std::uint32_t index = 0; index < layers; ++index) {
        const Layer layer(index);
        if (recurrent[index]) {
            add_mamba(layer);
        } else {
            add_attention(layer);
        }
        if (model_.experts > 0) {
            const std::string from = layer.from + "block_sparse_moe.";
            add(from + "router.layer.weight", layer.to + "ffn_gate_inp.weight", {model_.experts, model_.width});
            add_fused_feed_forward(from, layer.to, "_exps", {model_.experts, model_.feed_forward, model_.width});
        }
        if (fourth) {
            add_fused_feed_forward(layer.from + "shared_mlp.", layer.to, model_.experts > 0 ? "_shexp" : "",
                                   {shared, model_.width});
        } else if (model_.experts == 0) {
            add_feed_forward(layer);
        }
    }
}

void Translator::read_mamba() {
    if (config_.count("mamba_expand", 2) != 2) config_.refuse("mamba_expand");
    // llama.cpp normalizes each group on its own, and transformers all of them together.
    if (config_.count("mamba_n_groups", 1) != 1) config_.refuse("mamba_n_groups");
    if (!config_.flag("mamba_conv_bias", true)) config_.refuse("mamba_conv_bias");
    if (config_.flag("mamba_proj_bias", false)) config_.refuse("mamba_proj_bias");
    // The default, from zero to infinity, has no number for its upper end.
    for (const Json& bound : config_["time_step_limit"]) {
        if (bound.is_number() && bound != 0) config_.refuse("time_step_limit");
    }
    const MambaSizes sizes(config_, model_.width);
    if (sizes.inner % sizes.heads != 0) config_.fail("mamba_n_heads", "must divide twice hidden_size");
    if (sizes.kernel == 1) config_.refuse("mamba_d_conv");
    set_count("ssm.conv_kernel", sizes.kernel);
    set_count("ssm.inner_size", sizes.inner);
    set_count("ssm.state_size", sizes.state);
    set_count("ssm.time_step_rank", sizes.heads);
    set_count("ssm.group_count", 1);
}

void Translator::add_mamba(const Layer& layer) {
    const MambaSizes sizes(config_, model_.width);
    const std::string from = layer.from + "mamba.";
    const std::string to = layer.to + "ssm_";
    const std::int64_t channels = std::int64_t{sizes.inner} + 2 * std::int64_t{sizes.state};

    add(layer.from + "input_layernorm.weight", layer.to + "attn_norm.weight", {model_.width});
    add(from + "in_proj.weight", to + "in.weight", {sizes.inner + channels + sizes.heads, model_.width});
    add(from + "conv1d.weight", to + "conv1d.weight", {channels, 1, sizes.kernel}).reshaped = {channels, sizes.kernel};
    add(from + "conv1d.bias", to + "conv1d.bias", {channels});
    add(from + "dt_bias", to + "dt.bias", {sizes.heads});
    add(from + "A_log", to + "a", {sizes.heads}, Layout::NegatedExponential).reshaped = {sizes.heads, 1};
    add(from + "D", to + "d", {sizes.heads}).reshaped = {sizes.heads, 1};
    add(from + "norm.weight", to + "norm.weight", {sizes.inner});
    add(from + "out_proj.weight", to + "out.weight", {model_.width, sizes.inner});
    add(layer.from + "post_attention_layernorm.weight", layer.to + "ffn_norm.weight", {model_.width});
}

// The checkpoint keeps the rows of each gate and of its up projection in one matrix. `gate` is the shape of either.
void Translator::add_fused_feed_forward(const std::string& from, const std::string& to, const std::string& suffix,
                                        Shape gate) {
    const std::size_t rows = gate.size() - 2;
    Shape fused = gate;
    fused[rows] *= 2;
    add(from + "input_linear.weight", to + "ffn_gate" + suffix + ".weight", fused, Layout::FirstHalf).reshaped = gate;
    add(from + "input_linear.weight", to + "ffn_up" + suffix + ".weight", fused, Layout::SecondHalf).reshaped = gate;
    std::swap(gate[rows], gate.back());
    add(from + "output_linear.weight", to + "ffn_down" + suffix + ".weight", gate);
}

}  // namespace surefoot::hub
