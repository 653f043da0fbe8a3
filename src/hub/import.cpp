#include "hub/import.h"

#include <ggml-cpp.h>

#include <utility>

#include <fmt/core.h>

#include "base/decimal.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "hub/conversion.h"
#include "hub/encoder_tokenizer.h"
#include "hub/sentence_modules.h"
#include "hub/tokenizer.h"
#include "hub/vision_family.h"
#include "model/backend.h"

namespace surefoot::hub {
namespace {

// The settings that the publisher recommends. They are advice, so one of the wrong type does not stop the import.
void import_sampling(const JsonFile& generation, gguf_context* metadata) {
    for (const auto& [source, target] : {std::pair("temperature", "general.sampling.temp"),
                                         {"top_p", "general.sampling.top_p"},
                                         {"min_p", "general.sampling.min_p"},
                                         {"repetition_penalty", "general.sampling.penalty_repeat"}}) {
        if (is_numeric(generation[source]))
            gguf_set_val_f32(metadata, target, static_cast<float>(nearest_double(generation[source])));
    }
    if (const Json& top_k = generation["top_k"]; top_k.is_number_unsigned()) {
        gguf_set_val_i32(metadata, "general.sampling.top_k", top_k.get<std::int32_t>());
    }
    if (generation["do_sample"] == false) gguf_set_val_f32(metadata, "general.sampling.temp", 0);
}

}  // namespace

const std::vector<std::string>& description_files() {
    static const std::vector<std::string> files = {"config.json",
                                                   "generation_config.json",
                                                   "tokenizer.json",
                                                   "tokenizer_config.json",
                                                   "special_tokens_map.json",
                                                   "added_tokens.json",
                                                   "vocab.json",
                                                   "merges.txt",
                                                   "chat_template.jinja",
                                                   "chat_template.json",
                                                   "preprocessor_config.json",
                                                   "processor_config.json",
                                                   "vocab.txt",
                                                   "modules.json",
                                                   "sentence_bert_config.json",
                                                   "config_sentence_transformers.json",
                                                   pooling_file};
    return files;
}

std::string_view default_quantization(const std::filesystem::path& folder) {
    // Stored vectors must go on matching new ones, and those of other programs; and these models are small.
    return checkpoint_kind(folder, JsonFile(folder / "config.json")) == ModelKind::Generation ? "q8_0" : "f16";
}

Import::Import(std::filesystem::path folder)
    : folder_(std::move(folder)),
      metadata_(gguf_init_empty(), gguf_free),
      projector_metadata_(gguf_init_empty(), gguf_free) {
    if (!std::filesystem::exists(folder_ / "config.json")) {
        throw Error(ErrorCode::InvalidModel, "the model has no config.json; copy it from the original checkpoint");
    }
    start_backend();
    JsonFile config(folder_ / "config.json");
    if (has_vision(config)) {
        projector_ = read_vision(folder_, config, projector_metadata_.get());
        config = config.section("text_config");
    }
    model_ = read_architecture(config, checkpoint_kind(folder_, config), metadata_.get());
    if (projector_) model_.part = Architecture::Part::Text;
    try {
        (is_encoder(config) ? import_encoder_tokenizer : import_tokenizer)(folder_, config, model_.vocabulary,
                                                                           metadata_.get());
    } catch (const Json::exception& error) {
        throw Error(ErrorCode::InvalidModel, fmt::format("the tokenizer's files are malformed: {}", error.what()));
    }
    if (model_.kind == ModelKind::Generation) {
        import_sampling(JsonFile(folder_ / "generation_config.json"), metadata_.get());
    } else {
        import_sentence_modules(folder_, model_.kind, model_.name, metadata_.get());
    }
}

std::vector<std::string> Import::write(const std::filesystem::path& folder, const std::string& title,
                                       const Quantization& quantization, const PullObserver& observer) {
    const Safetensors weights(folder_);
    gguf_set_val_str(metadata_.get(), "general.name", title.c_str());
    gguf_set_val_u32(metadata_.get(), "general.file_type", quantization.file_type);
    std::vector<std::string> files{fmt::format("{}-{}.gguf", lower_case(title), quantization.name)};
    write_gguf(
        folder / files[0], model_, weights, metadata_.get(),
        [&](auto tensors) { assign_types(quantization, model_, tensors); },
        fmt::format("{} as {}", title, quantization.name), observer);
    if (!projector_) return files;
    files.push_back("mmproj-" + files[0]);
    write_gguf(
        folder / files[1], *projector_, weights, projector_metadata_.get(),
        [&](auto tensors) { assign_projector_types(quantization, tensors); }, "the image encoder of " + title,
        observer);
    return files;
}

}  // namespace surefoot::hub
