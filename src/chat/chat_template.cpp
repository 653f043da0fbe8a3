#include "chat/chat_template.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/json.h"
#include "base/text.h"
#include "chat/markup.h"
#include "chat/messages.h"

namespace surefoot {
namespace {

constexpr const char* chatml =
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "<|im_start|>assistant\n\n";
constexpr const char* transcript =
    "{% for message in messages %}{{ message.role | capitalize }}: {{ message.content | trim }}\n\n{% endfor "
    "%}Assistant:";

constexpr std::array<std::array<const char*, 2>, 4> thought_markers{{
    {"<think>", "</think>"},
    {"[THINK]", "[/THINK]"},
    {"<seed:think>", "</seed:think>"},
    {"<|START_THINKING|>", "<|END_THINKING|>"},
}};

std::string source_or_default(const std::string& source, const Vocabulary& vocabulary) {
    if (!source.empty()) return source;
    return vocabulary.control_at("<|im_start|>") ? chatml : transcript;
}

Json message(const char* role, const char* content) { return {{"role", role}, {"content", content}}; }

Json tool_entry(const Json& function) { return {{"type", "function"}, {"function", function}}; }

}  // namespace

ChatTemplate::ChatTemplate(const std::string& source, std::shared_ptr<const Vocabulary> vocabulary)
    : vocabulary_(std::move(vocabulary)), jinja_(source_or_default(source, *vocabulary_)) {
    const Json user = message("user", "probe-user");
    const Json system = message("system", "probe-system");
    const auto shows = [this](const Json& messages, const char* text) {
        return contains(try_out(messages, {}, {}), text);
    };
    wants_parts_ = !shows(Json::array({user}), "probe-user");
    wants_parts_ = wants_parts_ && shows(Json::array({user}), "probe-user");
    shows_system_ = shows({system, user}, "probe-system");
    const Json late = {system, user, message("assistant", "probe"), message("system", "probe-late"), user};
    shows_late_system_ = shows(late, "probe-system") && shows(late, "probe-late");
    find_call_syntax();
    for (const auto& [open, close] : thought_markers) {
        if (!reasoning_ && (contains(source, open) || contains(source, close))) reasoning_ = Reasoning{open, close};
    }
}

void ChatTemplate::find_call_syntax() {
    const Json function = parse_json(R"({"name": "probe_tool", "description": "probe-description", "parameters":
        {"type": "object", "properties": {"key": {"type": "string", "description": "probe"}}, "required": ["key"]}})",
                                     "a probe");
    const Json messages = parse_json(R"([{"role": "user", "content": "probe"},
        {"role": "assistant", "content": "", "tool_calls": [{"id": "call00000", "type": "function",
            "function": {"name": "probe_tool", "arguments": {"key": "probe-value"}}}]},
        {"role": "tool", "tool_call_id": "call00000", "name": "probe_tool", "content": "probe-result"}])",
                                     "a probe");
    std::string text = try_out(messages, Json::array({tool_entry(function)}), {});
    if (!contains(text, "probe-description") || !contains(text, "probe-result")) return;
    // Some of Mistral's templates write an id that the model need not.
    constexpr std::string_view id = "[CALL_ID]call00000";
    if (const std::size_t at = text.find(id); at != std::string::npos) text.erase(at, id.size());

    const auto syntaxes = native_syntaxes();
    const auto match = std::ranges::find_if(syntaxes, [&](const CallSyntax& syntax) {
        return contains(text, write_call_start(syntax, "probe_tool", {{"key", "probe-value"}}));
    });
    if (match != syntaxes.end()) syntax_ = &*match;
}

std::string ChatTemplate::try_out(const Json& messages, const Json& tools, const Json& variables) const {
    try {
        return run(messages, tools, variables);
    } catch (const Error&) {
        return {};
    }
}

std::string ChatTemplate::run(const Json& messages, const Json& tools, const Json& variables) const {
    Json all = variables;
    all["messages"] = messages;
    for (Json& entry : all["messages"]) {
        if (wants_parts_) entry["content"] = Json::array({{{"type", "text"}, {"text", entry["content"]}}});
    }
    if (!tools.empty()) all["tools"] = tools;
    all = shield_json(all, *vocabulary_);
    all["add_generation_prompt"] = true;
    const Vocabulary::Framing& framing = vocabulary_->framing();
    all["bos_token"] = framing.bos ? vocabulary_->piece(*framing.bos) : "";
    all["eos_token"] = framing.eos ? vocabulary_->piece(*framing.eos) : "";
    return jinja_.render(all);
}

std::string ChatTemplate::render(const Json& messages, const Tools& tools, const Json& variables) const {
    const bool generic = syntax_ == &generic_syntax();
    Json fitted = generic ? with_tools_as_text(messages, tools, *syntax_) : messages;
    if (syntax_->next.empty()) fitted = with_single_calls(fitted);
    if (syntax_->short_ids) fitted = with_short_ids(fitted);
    Json listed = Json::array();
    if (!generic && tools.shown) {
        for (const Tool& tool : tools.list) listed.push_back(tool_entry(*tool.function));
    }

    // A template may drop a system message in silence, or refuse an order of roles.
    const auto is_system = [](const Json& entry) { return entry["role"] == "system"; };
    const bool would_drop = (!shows_system_ && is_system(fitted[0])) ||
                            (!shows_late_system_ && std::any_of(fitted.begin() + 1, fitted.end(), is_system));
    std::string prompt = would_drop ? "" : try_out(fitted, listed, variables);
    if (prompt.empty()) prompt = try_out(with_alternating_roles(fitted, shows_system_), listed, variables);
    if (!prompt.empty()) return prompt;
    // It may also choke on a tool's schema. If this plainest form fails too, its complaint goes to the user.
    return run(with_alternating_roles(with_tools_as_text(messages, tools, *syntax_), shows_system_), {}, variables);
}

}  // namespace surefoot
