#include "agent/budget.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include <fmt/core.h>

namespace surefoot::agent {

Json usage_of(const Timings& timings) {
    return {{"prompt_tokens", timings.prompt_n + timings.cache_n},
            {"cached_tokens", timings.cache_n},
            {"completion_tokens", timings.predicted_n}};
}

Json json_of(const Outcome& outcome) {
    constexpr std::array names{"done", "step_limit", "token_limit", "time_limit", "cancelled", "failed"};
    const bool done = outcome.ending == Ending::Done;
    Json whole{{"outcome", names.at(static_cast<std::size_t>(outcome.ending))},
               {"answer", done ? Json(outcome.text) : Json()},
               {"reason", done ? Json() : Json(outcome.text)},
               {"code", outcome.ending == Ending::Failed ? Json(surefoot::name_of(outcome.code)) : Json()},
               {"conversation", outcome.conversation},
               {"steps", outcome.steps},
               {"usage", usage_of(outcome.timings)}};
    if (outcome.review) whole["review"] = json_of(*outcome.review);
    if (outcome.changes) whole["changes"] = json_of(*outcome.changes);
    return whole;
}

Budget::Budget(const Limits& limits, Cancelled cancelled) : limits_(limits), cancelled_(std::move(cancelled)) {}

std::optional<Outcome> Budget::interruption() const {
    if (cancelled_ && cancelled_()) return Outcome{Ending::Aborted, "the run was cancelled"};
    if (limits_.seconds && clock_.ms() >= 1000 * *limits_.seconds)
        return Outcome{Ending::TimeLimit, fmt::format("the time limit of {} s was reached", *limits_.seconds)};
    return std::nullopt;
}

std::optional<Outcome> Budget::exhaustion() const {
    if (std::optional<Outcome> outcome = interruption()) return outcome;
    if (tokens_left() == 0) {
        return Outcome{Ending::TokenLimit,
                       fmt::format("the token limit of {} was reached", limits_.tokens.value_or(0))};
    }
    if (steps >= limits_.steps)
        return Outcome{Ending::StepLimit, fmt::format("the step limit of {} was reached", limits_.steps)};
    return std::nullopt;
}

std::size_t Budget::tokens_left() const {
    const std::size_t most = limits_.tokens.value_or(std::numeric_limits<std::size_t>::max());
    return most - std::min(most, timings.predicted_n);
}

}  // namespace surefoot::agent
