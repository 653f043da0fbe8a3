#include "service/open.h"

#include <utility>

#include <fmt/core.h>

#include "base/log.h"
#include "chat/jinja.h"
#include "engine/disk/identity.h"
#include "hub/hub.h"
#include "hub/ollama.h"
#include "model/placement.h"
#include "model/projector.h"
#include "service/embedder.h"
#include "speculative/warm_start.h"

namespace surefoot {

std::string public_name(const std::string& name, const std::filesystem::path& file) {
    return file == name ? file.filename().string() : name;
}

std::filesystem::path projector_of(const ServiceOptions& options, const std::filesystem::path& file) {
    if (!options.projector.empty()) return options.projector;
    const std::optional<hub::OllamaModel> ollama = hub::find_ollama_model(options.name);
    return ollama ? ollama->projector : find_projector(file);
}

ModelOptions placed_model(const ServiceOptions& options, const std::filesystem::path& file) {
    const auto bytes_of = [](const std::filesystem::path& path) -> std::uint64_t {
        std::error_code none;
        const std::uintmax_t bytes = std::filesystem::file_size(path, none);
        return none ? 0 : bytes;
    };
    // Each has a cache or activations of about its own size.
    const std::uint64_t others =
        2 * (bytes_of(projector_of(options, file)) + bytes_of(options.engine.draft.value_or("")));
    ModelOptions loading = options.model;
    loading.prediction_head = options.engine.speculate;
    return fit_layers(
        file, loading, [&](const Model& model) { return context_size_for(model, options.engine); }, others);
}

OpenedService open_service(ServiceOptions options) {
    TemplateSources templates{options.chat_template};
    if (!templates.chat.empty()) const Jinja must_parse(templates.chat);
    const std::filesystem::path file = options.locate(options.name);
    if (options.draft) options.engine.draft = options.locate(*options.draft);
    const bool chosen = options.model.gpu_layers.has_value();
    options.model = placed_model(options, file);
    if (!chosen && options.model.gpu_layers) {
        log(LogLevel::Info,
            fmt::format("{} of {} layers fit on the {}; the rest run on the CPU", *options.model.gpu_layers,
                        layers_in(file), options.model.workers.empty() ? "GPU" : "workers"));
    }
    options.engine.warm_start = warm_start_path(file);
    const std::optional<hub::OllamaModel> ollama = hub::find_ollama_model(options.name);
    if (ollama) hub::warn_of_unused(*ollama);
    const std::string weights = options.engine.disk_cache ? disk::weights_identity(file) : "";
    auto model = std::make_shared<const Model>(file, options.model, [&](float part) {
        if (options.loading) options.loading(file, part);
    });
    if (options.engine.disk_cache && disk::weights_identity(file) != weights) {
        log(LogLevel::Warning,
            "going on without " + mention("cache_dir") + ", since the model's file changed while it was loaded");
        options.engine.disk_cache.reset();
    }
    if (templates.chat.empty()) {
        templates = {model->metadata("tokenizer.chat_template"), model->metadata("tokenizer.chat_template.tool_use")};
    }
    if (ollama && templates.chat.empty()) {
        log(LogLevel::Warning, options.name + " has no Jinja template, so a plain one stands in; give its own with " +
                                   mention("chat_template"));
    }
    const std::string name = options.alias.empty() ? public_name(options.name, file) : options.alias;
    Attachments attachments;
    if (const std::filesystem::path projector = projector_of(options, file); !projector.empty())
        attachments.lay_out_image = load_projector(model, projector, options.engine.threads, options.projector.empty());
    for (const AdapterSource& adapter : options.adapters) {
        options.engine.adapters.push_back(load_adapter(model, adapter.path));
        attachments.adapters.push_back(adapter.name);
    }
    auto service = std::make_unique<Service>(load_engine(model, options.engine, weights), name, templates,
                                             ollama ? ollama->system : "", std::move(attachments));
    return {std::move(service), std::move(model), file};
}

std::shared_ptr<Embedder> open_embedder(const ServiceOptions& options) {
    if (!options.adapters.empty() || !options.projector.empty())
        throw Error(ErrorCode::Unsupported, "only a model that generates text takes an adapter or an image encoder");
    const std::filesystem::path file = options.locate(options.name);
    const EmbeddingOptions chosen{options.model, options.engine.threads, options.engine.context};
    auto model = std::make_unique<EmbeddingModel>(file, chosen, [&](float part) {
        if (options.loading) options.loading(file, part);
    });
    return std::make_shared<Embedder>(std::move(model),
                                      options.alias.empty() ? public_name(options.name, file) : options.alias);
}

}  // namespace surefoot
