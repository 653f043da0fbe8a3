#include "engine/load.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/log.h"
#include "engine/disk/cache.h"
#include "model/head_file.h"
#include "model/prediction_head.h"
#include "speculative/compat.h"
#include "speculative/warm_start.h"

namespace surefoot {
namespace {

// The whole cache is allocated at once, and many models allow far more than most machines hold.
constexpr std::size_t default_context = 8192;
constexpr std::size_t default_shared_context = 16384;

// A head reads the target's hidden states for at most this many tokens of a prompt.
constexpr std::size_t kept_hidden_states = 1024;

// Loads the models that guess for a target, and has the target's context record what they need.
class DraftModelLoader {
public:
    DraftModelLoader(const std::shared_ptr<const Model>& target, const LoadOptions& options, ContextOptions& context)
        : target_(target), options_(options), context_(context) {}

    std::vector<std::unique_ptr<DraftModel>> load() {
        if (options_.draft) add_file(*options_.draft);
        if (target_->has_prediction_head() && !context_.hidden_states) {
            try {
                add_head(target_);
            } catch (const Error& error) {
                log(LogLevel::Warning, std::string("going on without the model's prediction head: ") + error.what());
            }
        }
        return std::move(models_);
    }

private:
    ContextOptions options_for(const Model& model) const {
        return {.cells = std::min(context_.cells, model.trained_length() * options_.parallel),
                .slots = options_.parallel,
                .threads = options_.threads,
                .clock = options_.clock};
    }

    void add_file(const std::filesystem::path& path) {
        const ModelDescription ours = target_->description();
        const ModelDescription theirs = describe_model(path);
        const bool same_ids = check_vocabularies(ours, theirs).compatible;
        ModelOptions loading = target_->options().without_workers();
        loading.prediction_head = head_in(path).alone;
        if (loading.prediction_head) return add_head_file(std::make_shared<const Model>(path, loading), same_ids);
        if (const CompatResult verdict = check_compat(ours, theirs); !verdict.compatible) {
            const std::string way = way_around(ours, theirs);
            if (!options_.draft_anyway || way.empty()) {
                log(LogLevel::Warning,
                    fmt::format("going on without the draft model, by the rule {}: {}", verdict.rule,
                                verdict.diagnostic) +
                        (way.empty() ? Phrase() : "; " + mention("draft_anyway") + " would run it " + way));
                return;
            }
        }
        const auto model = std::make_shared<const Model>(path, loading);
        add(std::make_unique<Context>(model, options_for(*model)), same_ids);
    }

    void add_head_file(const std::shared_ptr<const Model>& head, bool same_ids) {
        const std::string key = "general.architecture";
        if (head->has_prediction_head() && same_ids && head->metadata(key) == target_->metadata(key) &&
            head->hidden_width() == target_->hidden_width()) {
            return add_head(head);
        }
        log(LogLevel::Warning,
            "going on without the prediction head, which is for another model, or of a kind that cannot be run");
    }

    void add_head(const std::shared_ptr<const Model>& model) {
        auto states = std::make_shared<HiddenStates>(kept_hidden_states);
        add(std::make_unique<PredictionHead>(model, options_for(*model), states), true);
        context_.hidden_states = std::move(states);
    }

    void add(std::unique_ptr<Decoder> decoder, bool same_ids) {
        models_.push_back(std::make_unique<DraftModel>(std::move(decoder), target_->vocabulary(), same_ids));
    }

    const std::shared_ptr<const Model>& target_;
    const LoadOptions& options_;
    ContextOptions& context_;
    std::vector<std::unique_ptr<DraftModel>> models_;
};

}  // namespace

ContextOptions context_size_for(const Model& model, const LoadOptions& options) {
    const std::size_t slots = options.parallel + options.spare_slots;
    const std::size_t usual = options.parallel > 1 ? default_shared_context : default_context;
    return {.cells = std::min(model.trained_length() * slots, options.context > 0 ? options.context : usual),
            .slots = slots,
            .threads = 1,
            .cache_type = options.cache_type};
}

std::size_t cells_for(const Model& model, const LoadOptions& options) {
    const std::size_t trained = model.trained_length();
    if (options.context > trained * options.parallel) {
        log(LogLevel::Warning,
            mention("context") + fmt::format(" {} is more than this model can use: one request gets at most the {} "
                                             "tokens that it was trained on",
                                             options.context, trained));
    }
    return context_size_for(model, options).cells;
}

std::unique_ptr<Engine> load_engine(const std::shared_ptr<const Model>& model, const LoadOptions& options,
                                    std::string_view weights) {
    if (options.draft && !options.speculate) {
        log(LogLevel::Warning, "going on without the draft model, since " + mention("speculate") + " is off");
    }
    const std::size_t cells = cells_for(*model, options);
    EngineOptions engine{.parallel = options.parallel, .speculate = options.speculate};
    ContextOptions context{.cells = cells,
                           .slots = options.parallel + options.spare_slots,
                           .threads = options.threads,
                           .cache_type = options.cache_type,
                           .copies_ranges = options.disk_cache.has_value(),
                           .clock = options.clock,
                           .adapters = options.adapters};
    if (options.speculate) {
        engine.speculation = {.draft_models = DraftModelLoader(model, options, context).load(), .trees = options.trees};
        if (std::optional<WarmStart> start = read_warm_start(options.warm_start, *model->vocabulary()))
            engine.speculation.warm_start = std::move(start->table);
    }
    auto decoder = std::make_unique<Context>(model, context);
    if (options.disk_cache) engine.disk_cache = std::make_shared<disk::Cache>(*decoder, *options.disk_cache, weights);
    return std::make_unique<Engine>(std::move(decoder), std::move(engine));
}

}  // namespace surefoot
