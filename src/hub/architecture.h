// Translates a checkpoint's config.json into llama.cpp's hyperparameters and the list of tensors that it expects.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hub/json_file.h"
#include "hub/safetensors.h"
#include "model/kind.h"

struct gguf_context;

namespace surefoot::hub {

struct TensorRule {
    enum class Layout : std::uint8_t {
        Same,
        Transposed,    // GPT-2 stores a matrix input-major
        PairedRotary,  // llama.cpp's llama rotates neighbouring rows of a head; transformers rotates its two halves
        FirstHalf,     // of each matrix's rows
        SecondHalf,
        NegatedExponential,  // Mamba stores log(-A)
        LastRows,            // as many as `reshaped` has
    };

    std::string source;  // without the "model.", "bert." or the like that a checkpoint may put before it
    std::string target;
    Shape shape;  // in the checkpoint
    Layout layout = Layout::Same;
    Shape reshaped;  // in the GGUF, if it differs
    bool optional = false;
    std::vector<float> values;  // of a tensor that is computed and has no source
};

struct Architecture {
    // Of its checkpoint.
    enum class Part : std::uint8_t { Whole, Text, Vision };

    std::string name;  // llama.cpp's
    ModelKind kind = ModelKind::Generation;
    std::uint32_t layers = 0;
    std::uint32_t width = 0;
    std::uint32_t feed_forward = 0;
    std::uint32_t heads = 0;
    std::uint32_t kv_heads = 0;
    std::vector<std::uint32_t> kv_heads_by_layer;  // of a hybrid: zero in a recurrent layer
    std::uint32_t head_size = 0;
    std::uint32_t experts = 0;
    std::uint32_t vocabulary = 0;
    bool tied_output = false;
    Part part = Part::Whole;
    std::vector<TensorRule> tensors;

    // Whether a tensor that no rule names can be left out without changing the model.
    bool can_skip(const std::string& source) const;
};

// Whether it is of BERT's family.
bool is_encoder(const JsonFile& config);

// Also writes the hyperparameters to `metadata`. Throws Unsupported for any setting that would change the logits and
// has no counterpart in llama.cpp.
Architecture read_architecture(const JsonFile& config, ModelKind kind, gguf_context* metadata);

}  // namespace surefoot::hub
