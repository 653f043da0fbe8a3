#include "model/model.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include <llama-model.h>
#include <llama.h>

#include "base/error.h"
#include "model/head_file.h"
#include "model/kind.h"
#include "model/llama_vocabulary.h"
#include "model/weights.h"

namespace surefoot {

ModelOptions ModelOptions::without_workers() const {
    ModelOptions local = *this;
    local.workers.clear();
    if (!workers.empty()) local.gpu_layers.reset();
    return local;
}

Model::Model(const std::filesystem::path& path, const ModelOptions& options, const LoadObserver& observer)
    : options_(options) {
    if (const ModelKind kind = kind_of(path); kind != ModelKind::Generation)
        throw load_error(ErrorCode::Unsupported, path, "it is " + wrong_kind(kind, ModelKind::Generation));
    options_.prediction_head = options.prediction_head && head_in(path).usable;
    Weights weights = load_weights(path, options_, observer);
    handle_ = std::move(weights.handle);
    instruction_set_ = weights.instruction_set;

    const bool causal = metadata(metadata("general.architecture") + ".attention.causal") != "false";
    if (!causal || llama_model_has_encoder(handle()) || !llama_model_has_decoder(handle()) ||
        llama_model_is_diffusion(handle())) {
        throw load_error(ErrorCode::Unsupported, path,
                         fmt::format("the architecture {} does not generate text from left to right",
                                     metadata("general.architecture")));
    }
    if (llama_model_n_ctx_train(handle()) <= 0)
        throw load_error(ErrorCode::InvalidModel, path, "its context length is not positive");
    vocabulary_ = vocabulary_of(handle_, path);
}

ModelDescription Model::description() const { return read_description(*handle_); }

std::string Model::metadata(const std::string& key) const { return read_metadata(*handle_, key); }

std::size_t Model::trained_length() const { return static_cast<std::size_t>(llama_model_n_ctx_train(handle())); }

std::size_t Model::head_size() const { return handle_->hparams.n_embd_head_k(); }

bool Model::has_tensor(const std::string& name) const { return handle_->get_tensor(name.c_str()) != nullptr; }

bool Model::is_only_a_head() const {
    return handle_->hparams.n_layer_nextn > 0 && !handle_->layers.empty() &&
           std::ranges::none_of(handle_->tensors_by_name,
                                [](const auto& named) { return named.first.starts_with("blk.0."); });
}

std::size_t Model::hidden_width() const { return static_cast<std::size_t>(llama_model_n_embd_out(handle())); }

ModelDescription describe_model(const std::filesystem::path& path) { return read_description(*load_metadata(path)); }

std::shared_ptr<const Vocabulary> load_vocabulary(const std::filesystem::path& path) {
    return vocabulary_of(load_metadata(path), path);
}

std::map<std::string, std::string> metadata_of(const std::filesystem::path& path) {
    const std::shared_ptr<llama_model> model = load_metadata(path);
    std::map<std::string, std::string> metadata;
    for (std::int32_t index = 0; index < llama_model_meta_count(model.get()); ++index) {
        std::string key(static_cast<std::size_t>(llama_model_meta_key_by_index(model.get(), index, nullptr, 0)), '\0');
        llama_model_meta_key_by_index(model.get(), index, key.data(), key.size() + 1);
        metadata[key] = read_metadata(*model, key);
    }
    return metadata;
}

}  // namespace surefoot
