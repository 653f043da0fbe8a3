// What the readers of the model families share. Each family's reader is in a file of its own.
#pragma once

#include <cstdint>
#include <string>

#include "hub/architecture.h"

namespace surefoot::hub {

class Translator {
public:
    Translator(const JsonFile& config, ModelKind kind, gguf_context* metadata)
        : config_(config), metadata_(metadata), model_{.kind = kind} {}

    Architecture translate();

private:
    using Layout = TensorRule::Layout;

    static constexpr std::uint32_t most_layers = 512;  // llama.cpp aborts beyond it
    static constexpr std::uint32_t most_heads = 4096;

    // The prefixes of one layer's tensors, in the checkpoint and in the GGUF.
    struct Layer {
        explicit Layer(std::uint32_t index);

        std::string from;
        std::string to;
    };

    // bert_family.cpp
    void read_bert();

    // gpt2_family.cpp
    void read_gpt2();

    // llama_family.cpp
    void read_llama();
    void read_smollm3();
    // All of a decoder like Llama's but its layers.
    void read_decoder();
    void read_rope();
    void add_attention(const Layer& layer);
    void add_feed_forward(const Layer& layer);
    void add_linear(const Layer& layer, const std::string& source, const std::string& target, const Shape& shape,
                    bool may_have_bias, Layout layout = Layout::Same);

    // granite_family.cpp
    void read_granite();
    void read_mamba();
    void add_mamba(const Layer& layer);
    void add_fused_feed_forward(const std::string& from, const std::string& to, const std::string& suffix, Shape gate);

    TensorRule& add(const std::string& source, const std::string& target, const Shape& shape,
                    Layout layout = Layout::Same);
    std::string key_of(const char* key) const { return model_.name + "." + key; }
    void set_count(const char* key, std::uint32_t value);
    void set_number(const char* key, double value);

    const JsonFile& config_;
    gguf_context* metadata_;
    Architecture model_;
};

}  // namespace surefoot::hub
