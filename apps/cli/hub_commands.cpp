#include "cli/hub_commands.h"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <vector>

#include <fmt/core.h>

#include "base/error.h"
#include "base/log.h"
#include "base/stopwatch.h"
#include "cli/console.h"
#include "cli/progress_bar.h"
#include "hub/hub.h"
#include "hub/ollama.h"
#include "hub/settings.h"
#include "hub/store.h"
#include "model/model.h"
#include "service/warm_up.h"

namespace surefoot::cli {
namespace {

// `models rm` also takes the path that `pull` printed.
hub::ModelName stored_name(const hub::Store& store, const std::string& model) {
    hub::ModelName name = hub::parse_model_name(model);
    if (name.kind != hub::ModelName::Kind::File) return name;
    for (const hub::StoredModel& stored : store.list()) {
        std::error_code ignored;
        if (std::filesystem::equivalent(stored.path, model, ignored)) return hub::parse_model_name(stored.name());
    }
    throw Error(ErrorCode::NotFound,
                model + " is not in the store, so it is left alone; `surefoot models` lists what is");
}

// A command that had to pull its model may take this much longer, to fill the warm start.
constexpr double warm_up_share = 0.1;
constexpr double least_warm_up_ms = 2000;

bool shows_progress() { return !hub::is_switched_on("HF_HUB_DISABLE_PROGRESS_BARS"); }

std::string resolve_with_progress(const std::string& model) {
    // Past `ulimit -f`, a write should fail with a message and not end the process.
    std::signal(SIGXFSZ, SIG_IGN);
    if (!shows_progress()) return resolve_model(model);
    ProgressBar bar;
    return resolve_model(model, [&](const PullProgress& progress) { bar.show(progress); });
}

// The model is whole without it, so a failure is left for the command that runs the model to explain.
void try_to_warm_up(const std::string& model, const std::string& path, double most_ms) {
    if (hub::find_ollama_model(model)) return;
    ProgressBar bar(ProgressBar::Unit::Percent);
    try {
        warm_up(path, most_ms, [&](float part) {
            if (shows_progress()) bar.show({"preparing drafts", "", static_cast<std::uint64_t>(100 * part), 100});
        });
    } catch (const Error& error) {
        log(LogLevel::Debug, std::string("no warm start: ") + error.what());
    }
}

}  // namespace

std::string locate_model(const std::string& model) {
    const Stopwatch watch;
    std::string path = resolve_with_progress(model);
    const double spare_ms = std::min(warm_up_share * watch.ms(), full_warm_up_ms);
    if (spare_ms >= least_warm_up_ms) try_to_warm_up(model, path, spare_ms);
    return path;
}

int pull(const std::string& model, bool warms_up) {
    const std::string path = resolve_with_progress(model);
    // Nothing has looked inside a file that the user named.
    if (path == model) describe_model(path);
    if (warms_up) try_to_warm_up(model, path, full_warm_up_ms);
    fmt::print("{}\n", path);
    return 0;
}

int list_models() {
    const std::vector<hub::StoredModel> models = hub::Store(hub::Settings::from_environment().store).list();
    const std::vector<hub::OllamaModel> ollamas = hub::list_ollama_models();
    if (models.empty() && ollamas.empty())
        fmt::print(stderr, "No models yet. Try: surefoot pull HuggingFaceTB/SmolLM2-135M-Instruct\n");
    std::size_t width = 0;
    for (const hub::StoredModel& model : models) width = std::max(width, model.name().size());
    for (const hub::OllamaModel& model : ollamas) width = std::max(width, model.name.size());
    for (const hub::StoredModel& model : models) {
        const char* fault = model.quant.empty() ? "unfinished; pull it to go on" : "damaged; pull it again";
        fmt::print("{:<{}}  {:>6}  {}\n", model.name(), width, hub::spell_bytes(model.bytes),
                   model.whole ? model.path.c_str() : fault);
    }
    for (const hub::OllamaModel& model : ollamas) {
        fmt::print(
            "{:<{}}  {:>6}  {}\n", printable(model.name), width, hub::spell_bytes(model.bytes),
            printable(model.fault.empty() ? model.weights.string() + " (Ollama's)" : "Ollama's, but " + model.fault));
    }
    return 0;
}

int remove_model(const std::string& model) {
    if (const std::optional<hub::OllamaModel> ollama = hub::find_ollama_model(model)) {
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("{0} is Ollama's, so it is left alone; `ollama rm {0}` removes it", ollama->name));
    }
    const hub::Store store(hub::Settings::from_environment().store);
    const hub::StoredModel removed = store.remove(stored_name(store, model));
    fmt::print(stderr, "Removed {}{} ({})\n", removed.quant.empty() ? "the unfinished download of " : "",
               removed.name(), hub::spell_bytes(removed.bytes));
    return 0;
}

}  // namespace surefoot::cli
