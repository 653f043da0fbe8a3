#include "chat/tools.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/json.h"
#include "base/limits.h"
#include "chat/chat_request.h"
#include "constraint/canonical.h"
#include "constraint/limits.h"

namespace surefoot {
namespace {

constexpr std::size_t longest_name = 128;

// A name is written bare inside quotes and tags.
bool is_name(const std::string& name) {
    const auto is_plain = [](char byte) {
        return static_cast<unsigned char>(byte) >= ' ' &&
               std::string_view("\"\\<>[]{}\x7f").find(byte) == std::string_view::npos;
    };
    return !name.empty() && name.size() <= longest_name && std::ranges::all_of(name, is_plain);
}

Tool tool_of(const ToolDefinition& given) {
    Tool tool{.name = given.name, .path = given.path + ".parameters", .grammar = given.grammar};
    if (!is_name(tool.name)) {
        throw Error::at(given.path + ".name",
                        fmt::format("must have 1 to {} bytes, and no quote, backslash or bracket", longest_name));
    }
    Json parameters = with_empty_values_mended(given.parameters);
    if (parameters.empty())
        parameters = {{"type", "object"}, {"properties", Json::object()}, {"additionalProperties", false}};
    if (!parameters.is_object()) throw Error::at(tool.path, "must be a JSON object");
    tool.function = std::make_shared<const Json>(
        Json{{"name", tool.name}, {"description", given.description}, {"parameters", in_canonical_order(parameters)}});

    const Json type = parameters.value("type", Json("object"));
    if (std::find(type.begin(), type.end(), "object") == type.end())
        throw Error::at(tool.path, "must describe an object");
    parameters["type"] = "object";
    tool.parameters = std::make_shared<const Json>(std::move(parameters));
    return tool;
}

std::size_t objects_in(const Json& value) {
    std::size_t count = value.is_object() ? 1 : 0;
    if (value.is_structured()) {
        for (const Json& inner : value) count += objects_in(inner);
    }
    return count;
}

// They become one grammar, so together they have the limit of one schema.
void require_small_enough(const std::vector<ToolDefinition>& tools) {
    if (tools.size() > limits::tools)
        throw Error::at("tools", fmt::format("may have at most {} items", limits::tools), ErrorCode::TooLarge);
    std::size_t objects = 0;
    for (const ToolDefinition& tool : tools) objects += objects_in(tool.parameters);
    if (objects > limits::subschemas)
        throw Error::at("tools", fmt::format("may have at most {} subschemas together", limits::subschemas),
                        ErrorCode::TooLarge);
}

void allow_only(const std::vector<ToolChoice::Allowed>& allowed, Tools& tools) {
    for (Tool& tool : tools.list) tool.callable = false;
    for (const auto& [name, path] : allowed) {
        const auto tool = std::ranges::find(tools.list, name, &Tool::name);
        if (tool == tools.list.end())
            throw Error::at(path, fmt::format("is \"{}\", which is not among the tools", name));
        tool->callable = true;
    }
}

}  // namespace

bool Tools::any_callable() const { return std::ranges::any_of(list, &Tool::callable); }

Tools tools_of(const ChatRequest& request) {
    require_small_enough(request.tools);
    const ToolChoice& choice = request.tool_choice;
    const bool none = choice.mode == ToolChoice::Mode::None;
    Tools tools{.required = choice.mode == ToolChoice::Mode::Required,
                .parallel = choice.parallel,
                .shown = !request.tools.empty() && !none,
                .limited = choice.allowed && !none};
    for (const ToolDefinition& given : request.tools) {
        if (std::ranges::count(tools.list, given.name, &Tool::name) > 0)
            throw Error::at(given.path + ".name", fmt::format("repeats \"{}\"", given.name));
        tools.list.push_back(tool_of(given));
    }
    if (none) allow_only({}, tools);
    if (tools.limited) allow_only(*choice.allowed, tools);
    if (tools.required && !tools.any_callable())
        throw Error::at("tool_choice", "asks for a call, but there are no tools");
    return tools;
}

}  // namespace surefoot
