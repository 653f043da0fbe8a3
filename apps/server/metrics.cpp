#include "metrics.h"

#include <string_view>

#include <fmt/core.h>

namespace surefoot::server {

std::string metrics_text(const EngineStats& stats, const std::map<int, std::size_t>& responses_by_status) {
    std::string text;
    const auto declare = [&](std::string_view name, std::string_view help) {
        text += fmt::format("# HELP surefoot_{0} {1}\n# TYPE surefoot_{0} {2}\n", name, help,
                            name.ends_with("_total") ? "counter" : "gauge");
    };
    const auto add = [&](std::string_view name, std::string_view help, auto value) {
        declare(name, help);
        text += fmt::format("surefoot_{} {}\n", name, value);
    };
    const Timings& totals = stats.totals;
    add("requests_running", "Generations that hold a slot.", stats.running);
    add("requests_waiting", "Generations in the queue.", stats.waiting);
    declare("requests_total", "Generations that have ended, by outcome.");
    for (const auto& [outcome, count] : {std::pair{"complete", stats.completed},
                                         {"length", stats.cut_short},
                                         {"cancelled", stats.cancelled},
                                         {"failed", stats.failed}}) {
        text += fmt::format("surefoot_requests_total{{outcome=\"{}\"}} {}\n", outcome, count);
    }
    declare("http_responses_total", "HTTP responses, by status.");
    for (const auto& [status, count] : responses_by_status) {
        text += fmt::format("surefoot_http_responses_total{{status=\"{}\"}} {}\n", status, count);
    }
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
    return text;
}

}  // namespace surefoot::server
