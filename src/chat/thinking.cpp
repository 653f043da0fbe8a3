#include "chat/thinking.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "base/json.h"
#include "base/text.h"

namespace surefoot {
namespace {

struct Effort {
    std::string_view name;
    std::optional<std::size_t> budget;
};
constexpr std::array<Effort, 6> efforts{
    {{"none", 0}, {"minimal", 128}, {"low", 512}, {"medium", 2048}, {"high", {}}, {"xhigh", {}}}};

}  // namespace

Thinking read_thinking(Fields& fields, Json& variables) {
    Thinking thinking;
    bool given = false;
    if (const std::optional<std::string> name = fields.text("reasoning_effort")) {
        const auto* effort = std::ranges::find(efforts, *name, &Effort::name);
        if (effort == efforts.end())
            throw fields.error("reasoning_effort", "must be none, minimal, low, medium, high or xhigh");
        thinking.budget = effort->budget;
        given = true;
    }
    // The last two are llama-server's name and vLLM's.
    for (const char* name : {"reasoning_budget", "thinking_budget_tokens", "thinking_token_budget"}) {
        if (const auto budget = fields.integer(name, -1, std::numeric_limits<std::int32_t>::max())) {
            thinking.budget = *budget < 0 ? std::nullopt : std::optional(static_cast<std::size_t>(*budget));
            given = true;
        }
    }
    const std::optional<bool> asked = Fields(variables, "chat_template_kwargs").flag("enable_thinking");
    thinking.enabled = asked.value_or(true) && thinking.budget != std::size_t{0};
    if (given) variables["enable_thinking"] = thinking.enabled;
    return thinking;
}

std::optional<Reasoning> begin_thinking(const Reasoning& markers, const Thinking& thinking, std::string& prompt) {
    if (trim_right(prompt).ends_with(markers.close)) return std::nullopt;
    const bool started = trim_right(prompt).ends_with(markers.open);
    if (thinking.enabled) return Reasoning{markers.open, markers.close, started, thinking.budget};
    prompt += (started ? "" : markers.open + "\n") + "\n" + markers.close + "\n\n";
    return std::nullopt;
}

}  // namespace surefoot
