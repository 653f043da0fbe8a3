#include "hub/architecture.h"

#include <gguf.h>

#include <utility>

#include <fmt/core.h>

#include "base/error.h"
#include "hub/translator.h"

namespace surefoot::hub {

Architecture Translator::translate() {
    model_.name = config_.text("model_type");
    if (model_.name.empty()) config_.fail("model_type", "is missing");
    if (model_.name == "gpt2") {
        read_gpt2();
    } else if (model_.name == "llama" || model_.name == "qwen2" || model_.name == "qwen3") {
        read_llama();
    } else if (model_.name == "smollm3") {
        read_smollm3();
    } else if (model_.name == "granite" || model_.name == "granitemoe" || model_.name == "granitemoehybrid") {
        read_granite();
    } else if (is_encoder(config_)) {
        read_bert();
    } else {
        throw Error(
            ErrorCode::Unsupported,
            fmt::format("cannot import the architecture \"{}\": surefoot imports llama, qwen2, qwen3, smollm3, "
                        "granite, granitemoe, granitemoehybrid, gpt2, idefics3, smolvlm, bert, distilbert, roberta and "
                        "xlm-roberta, and runs any other from a GGUF conversion",
                        model_.name));
    }
    if (config_.has("quantization_config")) config_.refuse("quantization_config");
    if (model_.kind != ModelKind::Generation) model_.tied_output = true;  // it needs no logits
    if (!model_.tied_output) add("lm_head.weight", "output.weight", {model_.vocabulary, model_.width});

    gguf_set_val_str(metadata_, "general.architecture", model_.name.c_str());
    set_count("block_count", model_.layers);
    set_count("embedding_length", model_.width);
    set_count("feed_forward_length", model_.feed_forward);
    set_count("attention.head_count", model_.heads);
    if (model_.kv_heads_by_layer.empty()) {
        set_count("attention.head_count_kv", model_.kv_heads);
    } else {
        gguf_set_arr_data(metadata_, key_of("attention.head_count_kv").c_str(), GGUF_TYPE_UINT32,
                          model_.kv_heads_by_layer.data(), model_.kv_heads_by_layer.size());
    }
    return std::move(model_);
}

Translator::Layer::Layer(std::uint32_t index)
    : from(fmt::format("layers.{}.", index)), to(fmt::format("blk.{}.", index)) {}

TensorRule& Translator::add(const std::string& source, const std::string& target, const Shape& shape, Layout layout) {
    return model_.tensors.emplace_back(TensorRule{source, target, shape, layout});
}

void Translator::set_count(const char* key, std::uint32_t value) {
    gguf_set_val_u32(metadata_, key_of(key).c_str(), value);
}

void Translator::set_number(const char* key, double value) {
    gguf_set_val_f32(metadata_, key_of(key).c_str(), static_cast<float>(value));
}

bool Architecture::can_skip(const std::string& source) const {
    const bool is_vision = source.starts_with("vision_model.") || source.starts_with("connector.");
    if (part != Part::Whole && is_vision != (part == Part::Vision)) return true;
    // An encoder's checkpoint keeps the heads that it was first trained with, and an older one its positions.
    for (const char* start : {"cls.", "pooler.", "lm_head.", "vocab_", "embeddings.position_ids"}) {
        if (name == "bert" && source.starts_with(start)) return true;
    }
    // Older checkpoints store the causal mask and the rotary frequencies, which llama.cpp computes.
    return source.ends_with(".attn.bias") || source.ends_with(".attn.masked_bias") ||
           source.ends_with("rotary_emb.inv_freq") || (tied_output && source == "lm_head.weight");
}

Architecture read_architecture(const JsonFile& config, ModelKind kind, gguf_context* metadata) {
    return Translator(config, kind, metadata).translate();
}

}  // namespace surefoot::hub
