#include "service/source.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "model/embedding_model.h"
#include "model/footprint.h"

namespace surefoot {
namespace {

std::shared_ptr<const Model> without_weights(const std::filesystem::path& file, ModelOptions options) {
    options.weights = false;
    return std::make_shared<const Model>(file, options);
}

ModelFacts generation_facts(const std::filesystem::path& file, const ServiceOptions& options) {
    const LoadOptions& engine = options.engine;
    // What a GPU holds counts as the machine's, so there the split does not matter.
    ModelOptions loading = options.model.workers.empty() ? options.model : placed_model(options, file);
    loading.prediction_head = engine.speculate;
    const auto model = without_weights(file, loading);
    const std::size_t slots = engine.parallel + engine.spare_slots;
    const std::size_t cells = context_size_for(*model, engine).cells;
    const Footprint footprint = measure_footprint(model, cells, slots, engine.cache_type);
    ModelFacts facts{.file = file,
                     .file_bytes = std::filesystem::file_size(file),
                     .architecture = model->metadata("general.architecture"),
                     .parameters = footprint.parameters,
                     .quantization = footprint.quantization,
                     .context_length = std::min(cells, model->trained_length()),
                     .memory = footprint.most()};
    std::error_code none;
    const std::uintmax_t projector_bytes = std::filesystem::file_size(projector_of(options, file), none);
    facts.reads_images = !none;
    facts.memory += facts.reads_images ? projector_bytes : 0;
    for (const AdapterSource& adapter : options.adapters) facts.memory += adapter_bytes(adapter.path);
    if (!options.draft || !engine.speculate) return facts;
    const std::filesystem::path draft_file = options.locate(*options.draft);
    try {
        const auto draft = without_weights(draft_file, options.model.without_workers());
        const std::size_t draft_cells = std::min(cells, draft->trained_length() * engine.parallel);
        facts.memory += measure_footprint(draft, draft_cells, engine.parallel).most();
    } catch (const Error&) {
        // The load says what is wrong with it, and may go on without it.
    }
    return facts;
}

ModelFacts embedding_facts(const std::filesystem::path& file, const ServiceOptions& options) {
    EmbeddingOptions chosen{options.model, 1, options.engine.context};
    chosen.model.weights = false;
    const EmbeddingModel model(file, chosen);
    const Footprint footprint = model.footprint();
    return {.file = file,
            .file_bytes = std::filesystem::file_size(file),
            .kind = model.shape().kind,
            .architecture = model.shape().architecture,
            .parameters = footprint.parameters,
            .quantization = footprint.quantization,
            .context_length = model.shape().length,
            .memory = footprint.most()};
}

LoadedModel load_any_kind(const ServiceOptions& options) {
    if (kind_of(options.locate(options.name)) != ModelKind::Generation) return {.embedder = open_embedder(options)};
    return {open_service(options).service};
}

// Reads a file again only when it has changed, since that takes about as long as loading a small model.
class Inspector {
public:
    explicit Inspector(ServiceOptions options) : options_(std::move(options)) {}

    ModelFacts operator()() {
        const std::filesystem::path file = options_.locate(options_.name);
        std::error_code ignored;
        const Version version{file, std::filesystem::file_size(file, ignored),
                              std::filesystem::last_write_time(file, ignored)};
        if (version != version_) {
            facts_ = (kind_of(file) == ModelKind::Generation ? generation_facts : embedding_facts)(file, options_);
            version_ = version;
        }
        return facts_;
    }

private:
    using Version = std::tuple<std::filesystem::path, std::uintmax_t, std::filesystem::file_time_type>;

    ServiceOptions options_;
    Version version_;
    ModelFacts facts_;
};

}  // namespace

ModelSource model_source(const ServiceOptions& options) {
    return {options.alias, Inspector(options), [options] { return load_any_kind(options); }};
}

}  // namespace surefoot
