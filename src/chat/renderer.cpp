#include "chat/renderer.h"

#include <utility>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "chat/fitting.h"
#include "chat/images.h"
#include "chat/probes.h"

namespace surefoot {

Renderer::Renderer(const std::string& source, std::shared_ptr<const Vocabulary> vocabulary)
    : vocabulary_(std::move(vocabulary)), jinja_(source) {
    find_content_form();
    find_image_placeholder();
    const Json user = probe::user();
    const Json system = probe::message("system", "probe_system");
    abilities_.system = shows({system, user}, "probe_system", {});
    const Json late = {system, user, probe::assistant(probe::text), probe::message("system", "probe_late"), user};
    abilities_.late_system = shows(late, "probe_system", {}) && shows(late, "probe_late", {});
    find_tools_variable();
    find_call_form();
    find_thought_field();
    find_thinking_switch();
}

bool Renderer::shows(const Json& messages, std::string_view text, const Json& tools) const {
    return contains(try_out(messages, tools, Json::object()), text);
}

void Renderer::find_content_form() {
    const auto works = [this] { return shows(Json::array({probe::user()}), probe::question, {}); };
    content_as_parts_ = !works();
    // A template that prints the list as it is does not understand it.
    content_as_parts_ = content_as_parts_ && works() && !shows(Json::array({probe::user()}), "{'type'", {});
}

void Renderer::find_image_placeholder() {
    Json message = probe::user();
    message["content"] = parts_around_images(std::string(probe::question) + image_mark());
    std::string text;
    try {
        text = jinja_.render({{"messages", Json::array({message})}, {"bos_token", ""}, {"eos_token", ""}});
    } catch (const Error&) {
        return;
    }
    const std::size_t end = text.find(image_mark());
    const std::size_t begin = text.rfind(probe::question, end);
    if (end == std::string::npos || begin == std::string::npos || contains(text, "'type'") ||
        contains(text, "\"type\""))
        return;
    image_placeholder_ = text.substr(0, end).substr(begin + probe::question.size());
}

void Renderer::find_tools_variable() {
    for (const char* name : {"tools", "xml_tools", "functions", "tools"}) {
        tools_variable_ = name;
        abilities_.tools = shows(Json::array({probe::user()}), probe::description, probe::tools());
        if (abilities_.tools) return;
    }
}

void Renderer::find_call_form() {
    // What follows the question, if it holds the call's arguments.
    const auto call = [this](const Json& messages = probe::round_trip()) {
        const std::string text = try_out(messages, probe::tools(), Json::object());
        return contains(text, probe::first_value) ? text.substr(text.rfind(probe::question) + 1) : "";
    };
    // A template that prints the object itself gives Python's spelling of it.
    const auto works = [&] { return !call().empty() && !contains(call(), "{'probe_"); };
    bool found = false;
    for (const auto& [as_text, without_content] :
         {std::pair{false, false}, {true, false}, {false, true}, {true, true}}) {
        arguments_as_text_ = as_text;
        calls_without_content_ = without_content;
        if ((found = works())) break;
    }
    if (!found) arguments_as_text_ = calls_without_content_ = false;
    if (found && !calls_without_content_) {
        // Some write an empty message after the calls, unless there is no content at all.
        const std::size_t size = call().size();
        calls_without_content_ = true;
        calls_without_content_ = works() && call().size() + 8 < size;
    }
    if (found) {
        Json long_ids = probe::round_trip();
        long_ids[1]["tool_calls"][0]["id"] = long_ids[2]["tool_call_id"] = "call_with_a_long_id";
        if (call(long_ids).empty()) ids_ = Ids::Short;
        const std::string text = call();
        if (text.find(probe::first_tool) > text.find(probe::first_value) && contains(text, probe::first_id))
            ids_ = Ids::Named;
    }
    abilities_.results = shows(probe::round_trip(), probe::result, probe::tools());
}

void Renderer::find_thought_field() {
    Json calling = probe::round_trip();
    calling[1]["reasoning_content"] = probe::thought;
    Json answering = Json::array({probe::user(), probe::assistant(probe::text)});
    answering[1]["reasoning_content"] = probe::thought;
    const auto works = [&](const Json& messages, bool generation_prompt) {
        const std::string text = try_out(messages, probe::tools(), {{"enable_thinking", true}}, generation_prompt);
        // In quotes, it is part of a list that the template has printed as it is.
        const std::size_t at = text.find(probe::thought);
        return at != std::string::npos && at > 0 && text[at - 1] != '"' && text[at - 1] != '\'';
    };
    for (const char* name : {"reasoning_content", "reasoning", "thinking", "tool_plan", "", "reasoning_content"}) {
        thought_field_ = name;
        abilities_.thoughts = works(calling, true) || works(answering, false);
        if (abilities_.thoughts) break;
    }
    if (!works(calling, true)) return;
    calling[1]["content"] = probe::text;
    thought_beside_text_ = !try_out(calling, probe::tools(), Json::object()).empty();
}

void Renderer::find_thinking_switch() {
    const Json messages = Json::array({probe::user()});
    for (const char* name : {"enable_thinking", "thinking"}) {
        abilities_.thinking_switch = try_out(messages, {}, {{name, true}}) != try_out(messages, {}, {{name, false}});
        if (!abilities_.thinking_switch) continue;
        thinking_variable_ = name;
        return;
    }
}

void Renderer::adapt(Json& message) const {
    const bool calls = message.contains("tool_calls");
    std::string text = message["content"].get<std::string>();
    std::string thought = message.value("reasoning_content", "");
    if (calls && !thought_beside_text_ && !thought.empty() && !text.empty()) {
        thought += "\n\n" + std::exchange(text, {});
        message["content"] = "";
    }
    const bool thought_as_part = !thought.empty() && thought_field_.empty();
    if (!image_placeholder_.empty() && message["role"] == "user" && contains(text, image_mark())) {
        message["content"] = parts_around_images(text);
    } else if (content_as_parts_ || thought_as_part) {
        message["content"] = Json::array();
        if (thought_as_part) message["content"].push_back({{"type", "thinking"}, {"thinking", thought}});
        if (!thought_as_part || !text.empty()) message["content"].push_back({{"type", "text"}, {"text", text}});
    }
    if (!thought.empty() && !thought_as_part) message[thought_field_] = thought;
    if (calls && calls_without_content_) message["content"] = nullptr;
    if (!calls || !arguments_as_text_) return;
    for (Json& call : message["tool_calls"]) call["function"]["arguments"] = dump_spaced(call["function"]["arguments"]);
}

std::string Renderer::render(const Json& messages, const Json& tools, const Json& variables,
                             bool generation_prompt) const {
    Json all = variables;
    if (variables.contains("enable_thinking")) all.emplace(thinking_variable_, Json(variables["enable_thinking"]));
    all["messages"] = ids_ == Ids::Short   ? with_short_ids(messages)
                      : ids_ == Ids::Named ? with_named_ids(messages)
                                           : messages;
    for (Json& message : all["messages"]) adapt(message);
    if (!tools.empty()) all[tools_variable_] = tools_variable_ == "functions" ? Json(dump_spaced(tools)) : tools;
    all["add_generation_prompt"] = generation_prompt;
    const Vocabulary::Framing& framing = vocabulary_->framing();
    all["bos_token"] = framing.bos ? vocabulary_->piece(*framing.bos) : "";
    all["eos_token"] = framing.eos ? vocabulary_->piece(*framing.eos) : "";
    std::string prompt = jinja_.render(all);
    // The image encoder puts its own tokens around an image.
    const std::string marked = image_placeholder_ + image_mark();
    for (std::size_t at = 0; !image_placeholder_.empty() && (at = prompt.find(marked, at)) != std::string::npos; ++at)
        prompt.erase(at, image_placeholder_.size());
    return prompt;
}

std::string Renderer::try_out(const Json& messages, const Json& tools, const Json& variables,
                              bool generation_prompt) const {
    try {
        return render(messages, tools, variables, generation_prompt);
    } catch (const Error&) {
        return {};
    }
}

}  // namespace surefoot
