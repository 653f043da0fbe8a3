#include "chat/chat_template.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "chat/fitting.h"
#include "chat/markup.h"

namespace surefoot {
namespace {

constexpr const char* chatml =
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "<|im_start|>assistant\n\n";
constexpr const char* transcript =
    "{% for message in messages %}{{ message.role | capitalize }}: {{ message.content | trim }}\n\n{% endfor "
    "%}Assistant:";

// How far from the end of a prompt the assistant's turn opens, at most.
constexpr std::size_t opening_tokens = 24;

std::string source_or_default(const std::string& source, const Vocabulary& vocabulary) {
    if (!source.empty()) return source;
    return vocabulary.control_at("<|im_start|>") ? chatml : transcript;
}

// Some vocabularies have user-defined tokens for ordinary text, such as <table>, and those must stay what they are.
std::shared_ptr<const Vocabulary> with_markers_of(std::string_view text, std::shared_ptr<const Vocabulary> vocabulary) {
    Tokens markers;
    for (Token token = 0; vocabulary->contains(token); ++token) {
        if (!vocabulary->is_marker(token) || vocabulary->is_control(token)) continue;
        const std::string& piece = vocabulary->piece(token);
        if (contains(piece, "|") || contains(piece, "｜") || contains(text, piece)) markers.push_back(token);
    }
    return markers.empty() ? std::move(vocabulary) : vocabulary->with_controls(markers);
}

}  // namespace

ChatTemplate::ChatTemplate(const std::string& source, std::shared_ptr<const Vocabulary> vocabulary)
    : renderer_(source_or_default(source, *vocabulary), vocabulary),
      analysis_(format::analyse(renderer_, source)),
      vocabulary_(with_markers_of(source + analysis_.rendered + literals_of(analysis_.format), std::move(vocabulary))),
      knows_tools_(analysis_.native || renderer_.abilities().tools || contains(source, "tools") ||
                   contains(source, "tool_call") || contains(source, "function_call")) {}

std::string ChatTemplate::sample_call() const {
    const Json arguments{{"city", "Lisbon"}, {"days", 3}};
    const format::WrittenCall call{"get_weather", arguments, "call00000"};
    return format::write_calls(analysis_.format.calls, {&call, 1});
}

void ChatTemplate::warn_once(const std::string& message) const {
    if (!warned_.test_and_set()) log(LogLevel::Warning, message);
}

Json ChatTemplate::fit(Json messages, const Json& tools, Native native) const {
    const format::CallSyntax& calls = analysis_.format.calls;
    if (!calls.separator) messages = with_single_calls(messages);
    if (!native.calls) messages = with_calls_as_text(std::move(messages), calls);
    if (!native.results) messages = with_results_as_text(messages, !tools.empty());
    return native.tools ? messages : with_tools_as_text(std::move(messages), tools, calls);
}

// A template may drop a system message in silence, or refuse an order of roles. Empty if it refuses them all.
std::string ChatTemplate::try_roles(const Json& messages, const Json& tools, const Json& variables) const {
    const Abilities& shows = renderer_.abilities();
    const auto is_system = [](const Json& entry) { return entry["role"] == "system"; };
    const bool would_drop = (!shows.system && is_system(messages[0])) ||
                            (!shows.late_system && std::any_of(messages.begin() + 1, messages.end(), is_system));
    std::string prompt = would_drop ? "" : renderer_.try_out(messages, tools, variables);
    if (!prompt.empty()) return prompt;
    const Json alternating = with_alternating_roles(messages, shows.system);
    prompt = renderer_.try_out(alternating, tools, variables);
    for (const char* answer : {"", " "}) {
        if (prompt.empty()) prompt = renderer_.try_out(with_results_answered(alternating, answer), tools, variables);
    }
    return prompt;
}

// A template that puts a message's text after the results of its calls ends the turn there, and opens no new one.
std::string ChatTemplate::with_turn_opened(std::string prompt, const Json& messages) const {
    const auto ends_prompt = [&](Token end) {
        return !vocabulary_->piece(end).empty() && trim_right(prompt).ends_with(vocabulary_->piece(end));
    };
    if (messages.back()["role"] == "tool" && std::ranges::any_of(vocabulary_->end_tokens(), ends_prompt))
        prompt += analysis_.turn_opening;
    return prompt;
}

std::string ChatTemplate::render(const Json& messages, const Tools& tools, const Json& variables) const {
    const std::optional<format::ThoughtSyntax>& thought = analysis_.format.thought;
    const Abilities& shows = renderer_.abilities();
    Json given =
        shield_json(thought && shows.thoughts ? with_thoughts_apart(messages, *thought) : messages, *vocabulary_);
    if (thought && !shows.thoughts) given = with_thoughts_marked(std::move(given), *thought, *vocabulary_);
    const Json values = shield_json(variables, *vocabulary_);
    Json listed = Json::array();
    if (tools.shown) {
        for (const Tool& tool : tools.list) listed.push_back({{"type", "function"}, {"function", *tool.function}});
        listed = shield_json(listed, *vocabulary_);
        if (!analysis_.native && knows_tools_) {
            warn_once(
                "the chat template knows tools, but surefoot cannot tell how it writes a call; the generic format "
                "is used, on which the model was not trained");
        }
    }

    Native native{analysis_.native && shows.tools, analysis_.writes_calls, analysis_.native && shows.results};
    std::string prompt = try_roles(fit(given, listed, native), native.tools ? listed : Json(), values);
    if (!prompt.empty()) return with_turn_opened(std::move(prompt), given);

    // It may choke on a tool's schema, or on a call. If the plainest form fails too, its complaint goes to the user.
    if (std::exchange(native.tools, false) && tools.shown) prompt = try_roles(fit(given, listed, native), {}, values);
    if (prompt.empty())
        prompt = renderer_.render(with_alternating_roles(fit(given, listed, {}), shows.system), {}, values);
    warn_once("the chat template refuses a request's tools or calls, so surefoot writes them into the prompt itself");
    return with_turn_opened(std::move(prompt), given);
}

std::optional<Reasoning> ChatTemplate::begin_thinking(const Thinking& thinking, std::string& prompt) const {
    if (!analysis_.format.thought) return std::nullopt;
    const format::ThoughtSyntax& thought = *analysis_.format.thought;
    // Where a thought is a message of its own, every prompt ends as a thought does.
    const bool ends_every_prompt = trim_right(analysis_.header).ends_with(thought.close);
    const bool closed = trim_right(prompt).ends_with(thought.close) && !ends_every_prompt;
    const bool started = trim_right(prompt).ends_with(thought.open);
    Reasoning reasoning{thought.before_open + thought.open, thought.close, started, thinking.budget};
    // Some models think even after their template has closed an empty thought.
    if (thinking.enabled.value_or(true)) return reasoning;
    if (closed) return std::nullopt;
    if (!started && renderer_.abilities().thinking_switch) {
        reasoning.budget = 0;
        return reasoning;
    }
    const std::string_view written = std::string_view(prompt).substr(trim_right(prompt).size());
    const std::string inside = thought.inside.substr(started ? std::min(written.size(), thought.inside.size()) : 0);
    prompt += (started ? "" : reasoning.open) + inside + thought.close + thought.after_close;
    return std::nullopt;
}

std::size_t ChatTemplate::stable_length(TokenSpan prompt) const {
    const std::size_t first = prompt.size() - std::min(prompt.size(), opening_tokens);
    std::size_t length = prompt.size();
    if (const std::optional<format::ThoughtSyntax>& thought = analysis_.format.thought) {
        for (std::size_t at = prompt.size(); at-- > first;) {
            const std::string rest = vocabulary_->decode(prompt.subspan(at));
            const std::string_view after_open =
                trim(std::string_view(rest).substr(std::min(thought->open.size(), rest.size())));
            const bool opens = rest.starts_with(thought->open) && (after_open.empty() || after_open == thought->close);
            if (opens || (trim_right(rest) == thought->close && !analysis_.header.ends_with(thought->close)))
                length = at;
        }
    }
    while (length > first && !vocabulary_->is_control(prompt[length - 1])) --length;
    return length > first ? length : 0;
}

}  // namespace surefoot
