#include "engine/load.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/log.h"
#include "engine/disk/cache.h"
#include "speculative/compat.h"

namespace surefoot {
namespace {

// The whole cache is allocated at once, and many models allow far more than most machines hold.
constexpr std::size_t default_context = 8192;
constexpr std::size_t default_shared_context = 16384;

std::unique_ptr<DraftModel> load_draft(const Model& target, const std::filesystem::path& path,
                                       const LoadOptions& options, std::size_t cells) {
    const ModelDescription ours = target.description();
    const ModelDescription theirs = describe_model(path);
    if (const CompatResult verdict = check_compat(ours, theirs); !verdict.compatible) {
        const std::string way = way_around(ours, theirs);
        if (!options.draft_anyway || way.empty()) {
            log(LogLevel::Warning,
                fmt::format("going on without the draft model, by the rule {}: {}", verdict.rule, verdict.diagnostic) +
                    (way.empty() ? Phrase() : "; " + mention("draft_anyway") + " would run it " + way));
            return nullptr;
        }
    }
    const auto model = std::make_shared<const Model>(path, target.options());
    const ContextOptions context{.cells = std::min(cells, model->trained_length() * options.parallel),
                                 .slots = options.parallel,
                                 .threads = options.threads,
                                 .clock = options.clock};
    return std::make_unique<DraftModel>(std::make_unique<Context>(model, context), target.vocabulary(),
                                        check_vocabularies(ours, theirs).compatible);
}

}  // namespace

std::size_t cells_for(const Model& model, const LoadOptions& options) {
    const std::size_t trained = model.trained_length();
    const std::size_t useful = trained * (options.parallel + options.spare_slots);
    if (options.context == 0) return std::min(useful, options.parallel > 1 ? default_shared_context : default_context);
    if (options.context > trained * options.parallel) {
        log(LogLevel::Warning,
            mention("context") + fmt::format(" {} is more than this model can use: one request gets at most the {} "
                                             "tokens that it was trained on",
                                             options.context, trained));
    }
    return std::min(options.context, useful);
}

std::unique_ptr<Engine> load_engine(const std::shared_ptr<const Model>& model, const LoadOptions& options,
                                    std::string_view weights) {
    if (options.draft && !options.speculate) {
        log(LogLevel::Warning, "going on without the draft model, since " + mention("speculate") + " is off");
    }
    const std::size_t cells = cells_for(*model, options);
    EngineOptions engine{.parallel = options.parallel, .speculate = options.speculate};
    if (options.draft && options.speculate) engine.draft_model = load_draft(*model, *options.draft, options, cells);
    const ContextOptions context{.cells = cells,
                                 .slots = options.parallel + options.spare_slots,
                                 .threads = options.threads,
                                 .cache_type = options.cache_type,
                                 .copies_ranges = options.disk_cache.has_value(),
                                 .clock = options.clock};
    auto decoder = std::make_unique<Context>(model, context);
    if (options.disk_cache) engine.disk_cache = std::make_shared<disk::Cache>(*decoder, *options.disk_cache, weights);
    return std::make_unique<Engine>(std::move(decoder), std::move(engine));
}

}  // namespace surefoot
