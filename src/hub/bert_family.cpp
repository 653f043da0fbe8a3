// Reads the configuration of BERT and of the encoders that differ from it only in names and positions.
#include <gguf.h>

#include <utility>

#include <fmt/core.h>

#include "base/json.h"
#include "hub/translator.h"

namespace surefoot::hub {

bool is_encoder(const JsonFile& config) {
    const std::string type = config.text("model_type");
    return type == "bert" || type == "distilbert" || type == "roberta" || type == "xlm-roberta";
}

void Translator::read_bert() {
    const std::string type = std::exchange(model_.name, "bert");
    const bool distilled = type == "distilbert";
    const bool roberta = type.ends_with("roberta");
    // llama.cpp computes both by tanh, which is within 0.0005 of the exact one.
    const char* activation_key = distilled ? "activation" : "hidden_act";
    const std::string activation = config_.text(activation_key, "gelu");
    if (activation != "gelu" && activation != "gelu_new" && activation != "gelu_pytorch_tanh")
        config_.refuse(activation_key);
    if (config_.text("position_embedding_type", "absolute") != "absolute") config_.refuse("position_embedding_type");
    if (config_.flag("is_decoder", false)) config_.refuse("is_decoder");

    const char* heads_key = distilled ? "n_heads" : "num_attention_heads";
    model_.layers = config_.count(distilled ? "n_layers" : "num_hidden_layers", {}, most_layers);
    model_.width = config_.count(distilled ? "dim" : "hidden_size");
    model_.feed_forward = config_.count(distilled ? "hidden_dim" : "intermediate_size");
    model_.heads = model_.kv_heads = config_.count(heads_key, {}, most_heads);
    if (model_.width % model_.heads != 0) config_.fail(heads_key, "must divide the hidden size");
    model_.head_size = model_.width / model_.heads;
    model_.vocabulary = config_.count("vocab_size");
    const std::uint32_t types = distilled ? 1 : config_.count("type_vocab_size", 2);
    // RoBERTa counts positions from after its padding token's id.
    const std::uint32_t skipped = roberta ? config_.count("pad_token_id", 1) + 1 : 0;
    const std::uint32_t positions = config_.count("max_position_embeddings", 512);
    if (positions <= skipped) config_.fail("max_position_embeddings", "leaves no position for a token");
    set_count("context_length", positions - skipped);
    set_number("attention.layer_norm_epsilon", config_.positive("layer_norm_eps", 1e-12));
    gguf_set_val_bool(metadata_, key_of("attention.causal").c_str(), false);
    gguf_set_val_u32(metadata_, "tokenizer.ggml.token_type_count", types);

    const std::int64_t width = model_.width;
    const auto add_pair = [&](const std::string& source, const std::string& target, const Shape& shape) {
        add(source + ".weight", target + ".weight", shape);
        add(source + ".bias", target + ".bias", {shape.front()});
    };
    add("embeddings.word_embeddings.weight", "token_embd.weight", {model_.vocabulary, width});
    add("embeddings.position_embeddings.weight", "position_embd.weight", {positions, width}, Layout::LastRows)
        .reshaped = {positions - skipped, width};
    if (!distilled) add("embeddings.token_type_embeddings.weight", "token_types.weight", {types, width});
    add_pair("embeddings.LayerNorm", "token_embd_norm", {width});
    for (std::uint32_t layer = 0; layer < model_.layers; ++layer) {
        const auto add_part = [&](const char* target, const char* in_bert, const char* in_distilbert,
                                  const Shape& shape) {
            add_pair(distilled ? fmt::format("layer.{}.{}", layer, in_distilbert)
                               : fmt::format("encoder.layer.{}.{}", layer, in_bert),
                     Layer(layer).to + target, shape);
        };
        add_part("attn_q", "attention.self.query", "attention.q_lin", {width, width});
        add_part("attn_k", "attention.self.key", "attention.k_lin", {width, width});
        add_part("attn_v", "attention.self.value", "attention.v_lin", {width, width});
        add_part("attn_output", "attention.output.dense", "attention.out_lin", {width, width});
        add_part("attn_output_norm", "attention.output.LayerNorm", "sa_layer_norm", {width});
        add_part("ffn_up", "intermediate.dense", "ffn.lin1", {model_.feed_forward, width});
        add_part("ffn_down", "output.dense", "ffn.lin2", {width, model_.feed_forward});
        add_part("layer_output_norm", "output.LayerNorm", "output_layer_norm", {width});
    }
    if (model_.kind != ModelKind::Reranking) return;

    // llama.cpp's head has tanh between its two layers, and DistilBERT's has ReLU.
    if (distilled) config_.refuse("architectures");
    if (config_["id2label"].size() != 1 && config_["num_labels"] != 1)
        config_.refuse(config_.has("id2label") ? "id2label" : "num_labels");
    add_pair(roberta ? "classifier.dense" : "pooler.dense", "cls", {width, width});
    add_pair(roberta ? "classifier.out_proj" : "classifier", "cls.output", {1, width});
}

}  // namespace surefoot::hub
