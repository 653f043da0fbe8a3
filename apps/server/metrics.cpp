#include "metrics.h"

#include <string_view>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "base/utf8.h"

namespace surefoot::server {
namespace {

struct MetricSample {
    std::string_view name;
    std::string_view help;  // empty if it has the name of the one before it
    double value;
    std::string label;
};

std::vector<MetricSample> samples_of(const ModelStatus& model) {
    const EngineStats& stats = model.stats;
    const Timings& totals = stats.totals;
    std::vector<MetricSample> samples;
    const auto add = [&](std::string_view name, std::string_view help, auto value, const char* label = "") {
        samples.push_back({name, help, static_cast<double>(value), label});
    };
    add("requests_running", "Generations that hold a slot.", stats.running);
    add("requests_waiting", "Generations in the queue, and requests that wait for a model to load.",
        stats.waiting + model.waiting);
    add("requests_total", "Generations that have ended, by outcome.", stats.completed, R"(outcome="complete")");
    add("requests_total", "", stats.cut_short, R"(outcome="length")");
    add("requests_total", "", stats.cancelled, R"(outcome="cancelled")");
    add("requests_total", "", stats.failed, R"(outcome="failed")");
    add("prompt_tokens_total", "Prompt tokens that were computed.", totals.prompt_n);
    add("cached_tokens_total", "Prompt tokens that came from the cache.", totals.cache_n);
    add("generated_tokens_total", "Tokens that were generated.", totals.predicted_n);
    add("forced_tokens_total", "Generated tokens that a constraint dictated.", totals.forced_n);
    add("draft_tokens_total", "Guesses that were verified.", totals.draft_n);
    add("draft_tokens_accepted_total", "Guesses that were right.", totals.draft_n_accepted);
    add("steps_total", "Decode steps, counted for each generation.", totals.steps);
    add("retries_total", "Fresh attempts at a value that the validator refused.", totals.retries);
    add("prompt_seconds_total", "Time spent on prompts.", totals.prompt_ms / 1000);
    add("generation_seconds_total", "Time spent on answers.", totals.predicted_ms / 1000);
    add("speculation_seconds_total", "Time spent on drafting, masks and planning.", totals.overhead_ms / 1000);
    add("loaded", "Models in memory.", model.loaded);
    add("loads_total", "Times that a model was loaded.", model.loads);
    add("memory_bytes", "What loaded models take of the budget.", model.loaded ? model.facts->memory : 0);
    return samples;
}

std::string model_label(std::string_view name) {
    std::string label = "model=\"";
    for (const char byte : to_valid_utf8(name)) {
        if (byte == '\\' || byte == '"' || byte == '\n') label += '\\';
        label += byte == '\n' ? 'n' : byte;
    }
    return label + '"';
}

void write_sample(std::string& text, std::string_view prefix, const MetricSample& sample) {
    if (!sample.help.empty()) {
        text += fmt::format("# HELP {0}{1} {2}\n# TYPE {0}{1} {3}\n", prefix, sample.name, sample.help,
                            sample.name.ends_with("_total") ? "counter" : "gauge");
    }
    text += fmt::format("{}{}{} {}\n", prefix, sample.name, sample.label.empty() ? "" : "{" + sample.label + "}",
                        sample.value);
}

}  // namespace

std::string metrics_text(const Pool& pool, const std::map<int, std::size_t>& responses_by_status) {
    std::vector<std::pair<std::string, std::vector<MetricSample>>> models;
    for (const ModelStatus& model : pool.list()) models.emplace_back(model_label(model.name), samples_of(model));

    std::string together;
    std::string apart;
    std::vector<MetricSample> sums = samples_of({});
    for (std::size_t i = 0; i < sums.size(); ++i) {
        std::string_view help = sums[i].help;
        for (const auto& [label, samples] : models) {
            const MetricSample& sample = samples[i];
            sums[i].value += sample.value;
            write_sample(apart, "surefoot_model_",
                         {sample.name, std::exchange(help, ""), sample.value,
                          sample.label.empty() ? label : label + "," + sample.label});
        }
    }
    sums.push_back({"memory_budget_bytes", "What loaded models may take.", static_cast<double>(pool.budget())});
    std::string_view help = "HTTP responses, by status.";
    for (const auto& [status, count] : responses_by_status) {
        sums.push_back({"http_responses_total", std::exchange(help, ""), static_cast<double>(count),
                        fmt::format("status=\"{}\"", status)});
    }
    for (const MetricSample& sum : sums) write_sample(together, "surefoot_", sum);
    return together + apart;
}

}  // namespace surefoot::server
