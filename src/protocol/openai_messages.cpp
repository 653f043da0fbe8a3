#include "protocol/openai_messages.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "base/json.h"
#include "base/limits.h"
#include "protocol/images.h"

namespace surefoot::openai {
namespace {

constexpr std::array<std::string_view, 4> role_names{"system", "user", "assistant", "tool"};

Role read_role(Fields& message) {
    const std::string name = message.required_text("role");
    if (name == "developer") return Role::System;
    const auto* found = std::ranges::find(role_names, name);
    if (found == role_names.end()) throw message.error("role", "must be system, developer, user, assistant or tool");
    return static_cast<Role>(found - role_names.begin());
}

// Some clients give the URL without the object around it.
ImagePart read_image_url(Fields& part) {
    const Json* given = part.find("image_url");
    const bool bare = given != nullptr && given->is_string();
    return image_at(bare ? given->get<std::string>() : part.required_object("image_url").required_text("url"),
                    part.path_of("image_url"));
}

// A string, unless the message has images.
Json content_of(const Message& message, const std::string& text) {
    const std::vector<const ImagePart*> images = message.all<ImagePart>();
    if (images.empty()) return text;
    Json parts = Json::array({{{"type", "text"}, {"text", text}}});
    for (const ImagePart* image : images)
        parts.push_back({{"type", "image_url"}, {"image_url", {{"url", data_url_of(*image)}}}});
    return parts;
}

std::vector<Part> read_content(Fields& message, bool required) {
    const Json* content = message.find("content");
    if (content == nullptr && required) throw message.error("content", "is required");
    if (content == nullptr) return {};
    if (content->is_string()) return {TextPart{content->get<std::string>()}};
    if (!content->is_array()) throw message.error("content", "must be a string or an array of parts");
    std::vector<Part> parts;
    for (Fields& part : message.objects("content", limits::messages)) {
        const std::string type = part.required_text("type");
        if (type == "image_url") {
            parts.emplace_back(read_image_url(part));
            continue;
        }
        if (type != "text" && type != "refusal") {
            throw part.error("type", fmt::format("is \"{}\", and only text and images are supported", type),
                             ErrorCode::Unsupported);
        }
        parts.emplace_back(TextPart{part.required_text(type)});
    }
    return parts;
}

CallPart read_call(Fields& given) {
    Fields function = given.required_object("function");
    CallPart call{.id = given.text("id").value_or(""), .name = function.required_text("name")};
    // Some clients send the object itself.
    if (const Json* arguments = function.find("arguments"))
        call.arguments = arguments->is_string() ? arguments->get<std::string>() : dump_compact(*arguments);
    return call;
}

void read_assistant(Fields& given, std::vector<Part>& parts) {
    for (const char* name : {"function_call", "audio"}) {
        if (given.find(name) != nullptr) throw given.error(name, "is not supported", ErrorCode::Unsupported);
    }
    std::optional<std::string> reasoning = given.text("reasoning_content");
    if (!reasoning) reasoning = given.text("reasoning");
    if (reasoning) parts.insert(parts.begin(), ReasoningPart{std::move(*reasoning)});
    for (Fields& call : given.objects("tool_calls", limits::tools)) parts.emplace_back(read_call(call));
}

}  // namespace

Messages read_messages(Fields& request) {
    Messages messages;
    // Clients send messages back with fields of their own, so unknown ones are let through here.
    for (Fields& given : request.objects("messages", limits::messages)) {
        const Role role = read_role(given);
        Message message{role, read_content(given, role == Role::System || role == Role::User),
                        given.text("name").value_or("")};
        if (role == Role::Assistant) read_assistant(given, message.parts);
        if (role == Role::Tool) message.parts = as_result(given.text("tool_call_id").value_or(""), message.parts);
        messages.push_back(std::move(message));
    }
    return messages;
}

Json json_of(const CallPart& call) {
    return {{"id", call.id}, {"type", "function"}, {"function", {{"name", call.name}, {"arguments", call.arguments}}}};
}

Json json_of(const Messages& messages) {
    Json list = Json::array();
    for (const Message& message : messages) {
        for (const ResultPart* result : message.all<ResultPart>())
            list.push_back(
                {{"role", "tool"}, {"tool_call_id", result->call_id}, {"content", content_of(message, result->text)}});
        if (message.role == Role::Tool) continue;
        Json entry{{"role", role_names.at(static_cast<std::size_t>(message.role))},
                   {"content", content_of(message, message.text())}};
        if (!message.all<ReasoningPart>().empty()) entry["reasoning_content"] = message.text<ReasoningPart>();
        for (const CallPart* call : message.all<CallPart>()) entry["tool_calls"].push_back(json_of(*call));
        if (!message.name.empty()) entry["name"] = message.name;
        list.push_back(std::move(entry));
    }
    return list;
}

}  // namespace surefoot::openai
