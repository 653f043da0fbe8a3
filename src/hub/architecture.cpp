#include "hub/architecture.h"

#include <gguf.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include <fmt/core.h>

#include "base/error.h"

namespace surefoot::hub {
namespace {

using Layout = TensorRule::Layout;

constexpr std::uint32_t most_layers = 512;  // llama.cpp aborts beyond it
constexpr std::uint32_t most_heads = 4096;

class Translator {
public:
    Translator(const JsonFile& config, gguf_context* metadata) : config_(config), metadata_(metadata) {}

    Architecture translate() {
        model_.name = config_.text("model_type");
        if (model_.name.empty()) config_.fail("model_type", "is missing");
        if (model_.name == "gpt2") {
            read_gpt2();
        } else if (model_.name == "llama" || model_.name == "qwen2" || model_.name == "qwen3") {
            read_llama();
        } else {
            throw Error(ErrorCode::Unsupported,
                        fmt::format("cannot import the architecture \"{}\": surefoot imports llama, qwen2, qwen3 and "
                                    "gpt2, and runs any other from a GGUF conversion",
                                    model_.name));
        }
        if (config_.has("quantization_config")) config_.refuse("quantization_config");
        if (!model_.tied_output) add("lm_head.weight", "output.weight", {model_.vocabulary, model_.width});

        gguf_set_val_str(metadata_, "general.architecture", model_.name.c_str());
        set_count("block_count", model_.layers);
        set_count("embedding_length", model_.width);
        set_count("feed_forward_length", model_.feed_forward);
        set_count("attention.head_count", model_.heads);
        set_count("attention.head_count_kv", model_.kv_heads);
        return std::move(model_);
    }

private:
    void read_gpt2() {
        const std::string activation = config_.text("activation_function", "gelu_new");
        if (activation != "gelu_new" && activation != "gelu_pytorch_tanh") config_.refuse("activation_function");
        if (!config_.flag("scale_attn_weights", true)) config_.refuse("scale_attn_weights");
        if (config_.flag("scale_attn_by_inverse_layer_idx", false)) config_.refuse("scale_attn_by_inverse_layer_idx");
        model_.layers = config_.count("n_layer", {}, most_layers);
        model_.width = config_.count("n_embd");
        model_.feed_forward = config_.count("n_inner", 4 * model_.width);
        model_.heads = model_.kv_heads = config_.count("n_head", {}, most_heads);
        if (model_.width % model_.heads != 0) config_.fail("n_head", "must divide n_embd");
        model_.head_size = model_.width / model_.heads;
        model_.vocabulary = config_.count("vocab_size");
        model_.tied_output = config_.flag("tie_word_embeddings", true);
        const std::uint32_t positions = config_.count("n_positions", 1024);
        set_count("context_length", positions);
        set_number("attention.layer_norm_epsilon", config_.positive("layer_norm_epsilon", 1e-5));

        const std::int64_t width = model_.width;
        const auto add_biased = [&](const std::string& source, const std::string& target, const Shape& shape) {
            add(source + ".weight", target + ".weight", shape, shape.size() == 2 ? Layout::Transposed : Layout::Same);
            add(source + ".bias", target + ".bias", {shape.back()});
        };
        add("wte.weight", "token_embd.weight", {model_.vocabulary, width});
        add("wpe.weight", "position_embd.weight", {positions, width});
        add_biased("ln_f", "output_norm", {width});
        for (std::uint32_t layer = 0; layer < model_.layers; ++layer) {
            const std::string from = fmt::format("h.{}.", layer);
            const std::string to = fmt::format("blk.{}.", layer);
            add_biased(from + "ln_1", to + "attn_norm", {width});
            add_biased(from + "attn.c_attn", to + "attn_qkv", {width, 3 * width});
            add_biased(from + "attn.c_proj", to + "attn_output", {width, width});
            add_biased(from + "ln_2", to + "ffn_norm", {width});
            add_biased(from + "mlp.c_fc", to + "ffn_up", {width, model_.feed_forward});
            add_biased(from + "mlp.c_proj", to + "ffn_down", {model_.feed_forward, width});
        }
    }

    void read_llama() {
        if (config_.text("hidden_act", "silu") != "silu") config_.refuse("hidden_act");
        if (config_.flag("use_sliding_window", false)) config_.refuse("use_sliding_window");
        model_.layers = config_.count("num_hidden_layers", {}, most_layers);
        model_.width = config_.count("hidden_size");
        model_.feed_forward = config_.count("intermediate_size");
        model_.heads = config_.count("num_attention_heads", {}, most_heads);
        model_.kv_heads = config_.count("num_key_value_heads", model_.heads);
        if (model_.heads % model_.kv_heads != 0) config_.fail("num_key_value_heads", "must divide num_attention_heads");
        model_.head_size = config_.count("head_dim", model_.name == "qwen3" ? 128 : model_.width / model_.heads, 4096);
        if (model_.head_size == 0 || model_.head_size % 2 != 0) config_.fail("head_dim", "must be even");
        if (model_.name == "qwen2" && model_.head_size * model_.heads != model_.width) config_.refuse("head_dim");
        model_.vocabulary = config_.count("vocab_size");
        model_.tied_output = config_.flag("tie_word_embeddings", false);
        set_count("context_length", config_.count("max_position_embeddings", 2048));
        set_count("attention.key_length", model_.head_size);
        set_count("attention.value_length", model_.head_size);
        set_number("attention.layer_norm_rms_epsilon", config_.positive("rms_norm_eps", 1e-6));
        read_rope();

        add("embed_tokens.weight", "token_embd.weight", {model_.vocabulary, model_.width});
        add("norm.weight", "output_norm.weight", {model_.width});
        for (std::uint32_t layer = 0; layer < model_.layers; ++layer) add_llama_layer(layer);
    }

    void add_llama_layer(std::uint32_t layer) {
        const std::string from = fmt::format("layers.{}.", layer);
        const std::string to = fmt::format("blk.{}.", layer);
        const bool llama = model_.name == "llama";
        const auto add_linear = [&](const char* source, const char* target, const Shape& shape, bool may_have_bias,
                                    Layout layout = Layout::Same) {
            add(from + source + ".weight", to + target + ".weight", shape, layout);
            if (may_have_bias) add(from + source + ".bias", to + target + ".bias", {shape[0]}, layout).optional = true;
        };
        const std::int64_t width = model_.width;
        const std::int64_t queries = std::int64_t{model_.heads} * model_.head_size;
        const std::int64_t keys = std::int64_t{model_.kv_heads} * model_.head_size;
        const Layout rotary = llama ? Layout::PairedRotary : Layout::Same;

        add(from + "input_layernorm.weight", to + "attn_norm.weight", {width});
        add_linear("self_attn.q_proj", "attn_q", {queries, width}, true, rotary);
        add_linear("self_attn.k_proj", "attn_k", {keys, width}, true, rotary);
        add_linear("self_attn.v_proj", "attn_v", {keys, width}, true);
        add_linear("self_attn.o_proj", "attn_output", {width, queries}, llama);
        if (model_.name == "qwen3") {
            add(from + "self_attn.q_norm.weight", to + "attn_q_norm.weight", {model_.head_size});
            add(from + "self_attn.k_norm.weight", to + "attn_k_norm.weight", {model_.head_size});
        }
        add(from + "post_attention_layernorm.weight", to + "ffn_norm.weight", {width});
        add_linear("mlp.gate_proj", "ffn_gate", {model_.feed_forward, width}, llama);
        add_linear("mlp.up_proj", "ffn_up", {model_.feed_forward, width}, llama);
        add_linear("mlp.down_proj", "ffn_down", {width, model_.feed_forward}, llama);
    }

    // transformers 5 moved rope_theta and rope_scaling into rope_parameters.
    void read_rope() {
        const char* key = config_.has("rope_scaling") ? "rope_scaling" : "rope_parameters";
        const JsonFile rope = config_.section(key);
        const double base = rope.positive("rope_theta", config_.positive("rope_theta", 10000));
        if (config_.positive("partial_rotary_factor", 1) != 1) config_.refuse("partial_rotary_factor");
        if (rope.positive("partial_rotary_factor", 1) != 1) config_.refuse(key);
        set_number("rope.freq_base", base);
        set_count("rope.dimension_count", model_.head_size);

        const std::string type = rope.text("rope_type", rope.text("type", "default"));
        const bool standard_yarn = type == "yarn" && !rope.has("attention_factor") && !rope.has("mscale") &&
                                   rope.positive("beta_fast", 32) == 32 && rope.positive("beta_slow", 1) == 1;
        if (type == "linear" || standard_yarn) {
            gguf_set_val_str(metadata_, (model_.name + ".rope.scaling.type").c_str(), type.c_str());
            set_number("rope.scaling.factor", rope.positive("factor"));
            set_count("rope.scaling.original_context_length",
                      rope.count("original_max_position_embeddings", config_.count("max_position_embeddings", 2048)));
        } else if (type == "llama3" && model_.name == "llama") {
            add("", "rope_freqs.weight", {model_.head_size / 2}).values = llama3_divisors(rope, base);
        } else if (type != "default") {
            config_.refuse(key);
        }
    }

    // Llama 3 slows the rotations that turn less than `low` times in the original context by `factor`, keeps those
    // that turn more than `high` times, and blends those between.
    std::vector<float> llama3_divisors(const JsonFile& rope, double base) const {
        const double factor = rope.positive("factor");
        const double low = rope.positive("low_freq_factor");
        const double high = rope.positive("high_freq_factor");
        const double context = rope.positive("original_max_position_embeddings");
        std::vector<float> divisors;
        for (std::uint32_t i = 0; i < model_.head_size; i += 2) {
            const double turns = context / (2 * std::numbers::pi * std::pow(base, 1.0 * i / model_.head_size));
            const double kept = turns >= high ? 1 : turns <= low ? 0 : (turns - low) / (high - low);
            divisors.push_back(static_cast<float>(1 / (kept + (1 - kept) / factor)));
        }
        return divisors;
    }

    TensorRule& add(const std::string& source, const std::string& target, const Shape& shape,
                    Layout layout = Layout::Same) {
        return model_.tensors.emplace_back(TensorRule{source, target, shape, layout});
    }

    void set_count(const char* key, std::uint32_t value) {
        gguf_set_val_u32(metadata_, (model_.name + "." + key).c_str(), value);
    }

    void set_number(const char* key, double value) {
        gguf_set_val_f32(metadata_, (model_.name + "." + key).c_str(), static_cast<float>(value));
    }

    const JsonFile& config_;
    gguf_context* metadata_;
    Architecture model_;
};

}  // namespace

bool Architecture::can_skip(const std::string& source) const {
    // Older checkpoints store the causal mask and the rotary frequencies, which llama.cpp computes.
    return source.ends_with(".attn.bias") || source.ends_with(".attn.masked_bias") ||
           source.ends_with("rotary_emb.inv_freq") || (tied_output && source == "lm_head.weight");
}

Architecture read_architecture(const JsonFile& config, gguf_context* metadata) {
    return Translator(config, metadata).translate();
}

}  // namespace surefoot::hub
