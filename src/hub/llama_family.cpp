// Reads the configurations of Llama, Qwen and SmolLM3, whose parts Granite also uses.
#include <gguf.h>

#include <cmath>
#include <numbers>

#include "base/json.h"
#include "hub/translator.h"

namespace surefoot::hub {
namespace {

// Llama 3 slows the rotations that turn less than `low` times in the original context by `factor`, keeps those
// that turn more than `high` times, and blends those between.
std::vector<float> llama3_divisors(const JsonFile& rope, double base, std::uint32_t head_size) {
    const double factor = rope.positive("factor");
    const double low = rope.positive("low_freq_factor");
    const double high = rope.positive("high_freq_factor");
    const double context = rope.positive("original_max_position_embeddings");
    std::vector<float> divisors;
    for (std::uint32_t i = 0; i < head_size; i += 2) {
        const double turns = context / (2 * std::numbers::pi * std::pow(base, 1.0 * i / head_size));
        const double kept = turns >= high ? 1 : turns <= low ? 0 : (turns - low) / (high - low);
        divisors.push_back(static_cast<float>(1 / (kept + (1 - kept) / factor)));
    }
    return divisors;
}

}  // namespace

void Translator::read_llama() {
    read_decoder();
    for (std::uint32_t index = 0; index < model_.layers; ++index) {
        add_attention(Layer(index));
        add_feed_forward(Layer(index));
    }
}

// A Llama in which some layers do not rotate. In llama.cpp that is always every fourth.
void Translator::read_smollm3() {
    read_llama();
    if (!config_.has("no_rope_layers")) {
        if (config_.count("no_rope_layer_interval", 4) != 4) config_.refuse("no_rope_layer_interval");
        return;
    }
    const Json& rotates = config_["no_rope_layers"];
    if (!rotates.is_array() || rotates.size() < model_.layers) config_.fail("no_rope_layers", "must list every layer");
    for (std::uint32_t index = 0; index < model_.layers; ++index) {
        if (rotates[index] != (index % 4 == 3 ? 0 : 1)) config_.refuse("no_rope_layers");
    }
}

void Translator::read_decoder() {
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
    model_.tied_output = config_.flag("tie_word_embeddings", model_.name == "smollm3");
    set_count("context_length", config_.count("max_position_embeddings", 2048));
    set_count("attention.key_length", model_.head_size);
    set_count("attention.value_length", model_.head_size);
    set_number("attention.layer_norm_rms_epsilon", config_.positive("rms_norm_eps", 1e-6));
    read_rope();

    add("embed_tokens.weight", "token_embd.weight", {model_.vocabulary, model_.width});
    add("norm.weight", "output_norm.weight", {model_.width});
}

// transformers 5 moved rope_theta and rope_scaling into rope_parameters.
void Translator::read_rope() {
    const char* key = config_.has("rope_scaling") ? "rope_scaling" : "rope_parameters";
    const JsonFile rope = config_.section(key);
    const double base =
        rope.positive("rope_theta", config_.positive("rope_theta", model_.name == "smollm3" ? 2e6 : 1e4));
    if (config_.positive("partial_rotary_factor", 1) != 1) config_.refuse("partial_rotary_factor");
    if (rope.positive("partial_rotary_factor", 1) != 1) config_.refuse(key);
    set_number("rope.freq_base", base);
    set_count("rope.dimension_count", model_.head_size);

    const std::string type = rope.text("rope_type", rope.text("type", "default"));
    const bool standard_yarn = type == "yarn" && !rope.has("attention_factor") && !rope.has("mscale") &&
                               rope.positive("beta_fast", 32) == 32 && rope.positive("beta_slow", 1) == 1;
    if (type == "linear" || standard_yarn) {
        gguf_set_val_str(metadata_, key_of("rope.scaling.type").c_str(), type.c_str());
        set_number("rope.scaling.factor", rope.positive("factor"));
        set_count("rope.scaling.original_context_length",
                  rope.count("original_max_position_embeddings", config_.count("max_position_embeddings", 2048)));
    } else if (type == "llama3" && model_.name == "llama") {
        add("", "rope_freqs.weight", {model_.head_size / 2}).values = llama3_divisors(rope, base, model_.head_size);
    } else if (type != "default") {
        config_.refuse(key);
    }
}

void Translator::add_attention(const Layer& layer) {
    const bool qwen = model_.name.starts_with("qwen");
    const std::int64_t width = model_.width;
    const std::int64_t queries = std::int64_t{model_.heads} * model_.head_size;
    const std::int64_t keys = std::int64_t{model_.kv_heads} * model_.head_size;
    const Layout rotary = qwen ? Layout::Same : Layout::PairedRotary;

    add(layer.from + "input_layernorm.weight", layer.to + "attn_norm.weight", {width});
    add_linear(layer, "self_attn.q_proj", "attn_q", {queries, width}, true, rotary);
    add_linear(layer, "self_attn.k_proj", "attn_k", {keys, width}, true, rotary);
    add_linear(layer, "self_attn.v_proj", "attn_v", {keys, width}, true);
    add_linear(layer, "self_attn.o_proj", "attn_output", {width, queries}, !qwen && model_.name != "smollm3");
    if (model_.name == "qwen3") {
        add(layer.from + "self_attn.q_norm.weight", layer.to + "attn_q_norm.weight", {model_.head_size});
        add(layer.from + "self_attn.k_norm.weight", layer.to + "attn_k_norm.weight", {model_.head_size});
    }
    add(layer.from + "post_attention_layernorm.weight", layer.to + "ffn_norm.weight", {width});
}

void Translator::add_feed_forward(const Layer& layer) {
    const bool biases = model_.name == "llama" || model_.name == "granite";
    add_linear(layer, "mlp.gate_proj", "ffn_gate", {model_.feed_forward, model_.width}, biases);
    add_linear(layer, "mlp.up_proj", "ffn_up", {model_.feed_forward, model_.width}, biases);
    add_linear(layer, "mlp.down_proj", "ffn_down", {model_.width, model_.feed_forward}, biases);
}

void Translator::add_linear(const Layer& layer, const std::string& source, const std::string& target,
                            const Shape& shape, bool may_have_bias, Layout layout) {
    add(layer.from + source + ".weight", layer.to + target + ".weight", shape, layout);
    if (may_have_bias)
        add(layer.from + source + ".bias", layer.to + target + ".bias", {shape[0]}, layout).optional = true;
}

}  // namespace surefoot::hub
