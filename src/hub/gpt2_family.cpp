// Reads GPT-2's configuration.
#include <fmt/core.h>

#include "hub/translator.h"

namespace surefoot::hub {

void Translator::read_gpt2() {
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

}  // namespace surefoot::hub
