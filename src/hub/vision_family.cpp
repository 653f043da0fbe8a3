#include "hub/vision_family.h"

#include <gguf.h>

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "base/decimal.h"
#include "base/json.h"

namespace surefoot::hub {
namespace {

void read_preprocessing(const std::filesystem::path& folder, std::uint32_t tile_side, gguf_context* metadata) {
    // transformers 5 moved these settings into the processor's file.
    const JsonFile processor(folder / "processor_config.json");
    const JsonFile settings = processor.has("image_processor") ? processor.section("image_processor")
                                                               : JsonFile(folder / "preprocessor_config.json");
    for (const char* step : {"do_image_splitting", "do_normalize", "do_rescale", "do_resize"}) {
        if (!settings.flag(step, true)) settings.refuse(step);
    }
    if (settings.section("max_image_size").count("longest_edge", tile_side) != tile_side)
        settings.refuse("max_image_size");
    gguf_set_val_u32(metadata, "clip.vision.preproc_image_size",
                     settings.section("size").count("longest_edge", {}, 8192));
    for (const char* key : {"image_mean", "image_std"}) {
        const Json& given = settings[key];
        if (!given.is_array() || given.size() != 3 || !std::all_of(given.begin(), given.end(), is_numeric))
            settings.fail(key, "must be three numbers");
        std::vector<float> values;
        for (const Json& value : given) values.push_back(static_cast<float>(nearest_double(value)));
        gguf_set_arr_data(metadata, fmt::format("clip.vision.{}", key).c_str(), GGUF_TYPE_FLOAT32, values.data(), 3);
    }
}

void add_with_bias(Architecture& model, const std::string& source, const std::string& target, const Shape& shape) {
    model.tensors.push_back({"vision_model." + source + ".weight", "v." + target + ".weight", shape});
    model.tensors.push_back({"vision_model." + source + ".bias", "v." + target + ".bias", {shape[0]}});
}

void add_vision_layers(Architecture& model) {
    const std::int64_t width = model.width;
    for (std::uint32_t index = 0; index < model.layers; ++index) {
        const auto add = [&](const char* source, const char* target, const Shape& shape) {
            add_with_bias(model, fmt::format("encoder.layers.{}.{}", index, source),
                          fmt::format("blk.{}.{}", index, target), shape);
        };
        add("layer_norm1", "ln1", {width});
        add("self_attn.q_proj", "attn_q", {width, width});
        add("self_attn.k_proj", "attn_k", {width, width});
        add("self_attn.v_proj", "attn_v", {width, width});
        add("self_attn.out_proj", "attn_out", {width, width});
        add("layer_norm2", "ln2", {width});
        add("mlp.fc1", "ffn_up", {model.feed_forward, width});
        add("mlp.fc2", "ffn_down", {width, model.feed_forward});
    }
}

}  // namespace

bool has_vision(const JsonFile& config) {
    return config.text("model_type") == "idefics3" || config.text("model_type") == "smolvlm";
}

// The fallbacks are those of transformers, which leaves a setting out of the file if it has its default.
Architecture read_vision(const std::filesystem::path& folder, const JsonFile& config, gguf_context* metadata) {
    if (config.has("quantization_config")) config.refuse("quantization_config");
    const JsonFile vision = config.section("vision_config");
    if (vision.text("hidden_act", "gelu_pytorch_tanh") != "gelu_pytorch_tanh") vision.refuse("hidden_act");
    Architecture model{.name = "clip",
                       .layers = vision.count("num_hidden_layers", 12, 512),
                       .width = vision.count("hidden_size", 1152),
                       .feed_forward = vision.count("intermediate_size", 3072),
                       .heads = vision.count("num_attention_heads", 16),
                       .part = Architecture::Part::Vision};
    const std::uint32_t side = vision.count("image_size", 224, 4096);
    const std::uint32_t patch = vision.count("patch_size", 32, side);
    const std::uint32_t merged = config.count("scale_factor", 2, 64);
    const std::uint32_t text_width = config.section("text_config").count("hidden_size");

    gguf_set_val_str(metadata, "general.architecture", "clip");
    gguf_set_val_str(metadata, "general.type", "mmproj");
    gguf_set_val_str(metadata, "clip.projector_type", "idefics3");
    gguf_set_val_bool(metadata, "clip.has_vision_encoder", true);
    gguf_set_val_bool(metadata, "clip.use_gelu", true);
    gguf_set_val_f32(metadata, "clip.vision.attention.layer_norm_epsilon",
                     static_cast<float>(vision.positive("layer_norm_eps", 1e-6)));
    for (const auto& [key, value] : {std::pair("block_count", model.layers),
                                     {"embedding_length", model.width},
                                     {"feed_forward_length", model.feed_forward},
                                     {"attention.head_count", model.heads},
                                     {"image_size", side},
                                     {"patch_size", patch},
                                     {"projector.scale_factor", merged},
                                     {"projection_dim", text_width}}) {
        gguf_set_val_u32(metadata, fmt::format("clip.vision.{}", key).c_str(), value);
    }
    read_preprocessing(folder, side, metadata);

    const std::int64_t width = model.width;
    const std::int64_t patches = side / patch;
    add_with_bias(model, "embeddings.patch_embedding", "patch_embd", {width, 3, patch, patch});
    model.tensors.push_back(
        {"vision_model.embeddings.position_embedding.weight", "v.position_embd.weight", {patches * patches, width}});
    add_vision_layers(model);
    add_with_bias(model, "post_layernorm", "post_ln", {width});
    model.tensors.push_back(
        {"connector.modality_projection.proj.weight", "mm.model.fc.weight", {text_width, width * merged * merged}});
    return model;
}

}  // namespace surefoot::hub
