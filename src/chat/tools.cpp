#include "chat/tools.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/json.h"
#include "base/limits.h"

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

Fields function_of(Fields& entry) {
    if (entry.text("type").value_or("function") != "function") {
        throw entry.error("type", "must be \"function\"", ErrorCode::Unsupported);
    }
    return entry.required_object("function");
}

Tool read_tool(Fields& entry) {
    Fields function = function_of(entry);
    Tool tool{.name = function.required_text("name"), .path = function.path_of("parameters")};
    if (!is_name(tool.name)) {
        throw function.error("name",
                             fmt::format("must have 1 to {} bytes, and no quote, backslash or bracket", longest_name));
    }
    const std::optional<Fields> given = function.object("parameters");
    Json parameters = given ? given->json() : Json::object();
    if (parameters.empty())
        parameters = {{"type", "object"}, {"properties", Json::object()}, {"additionalProperties", false}};
    tool.function = std::make_shared<const Json>(Json{
        {"name", tool.name}, {"description", function.text("description").value_or("")}, {"parameters", parameters}});

    const Json type = parameters.value("type", Json("object"));
    if (std::find(type.begin(), type.end(), "object") == type.end())
        throw function.error("parameters", "must describe an object");
    parameters["type"] = "object";
    tool.parameters = std::make_shared<const Json>(std::move(parameters));
    // Every call is held to its schema, whatever `strict` says.
    function.ignore({"strict"});
    function.refuse_others();
    return tool;
}

void allow(Tools& tools, Fields& entry) {
    Fields function = function_of(entry);
    const std::string name = function.required_text("name");
    const auto tool = std::ranges::find(tools.list, name, &Tool::name);
    if (tool == tools.list.end())
        throw function.error("name", fmt::format("is \"{}\", which is not among the tools", name));
    tool->callable = true;
}

void read_choice(Fields& request, Tools& tools) {
    const Json* choice = request.find("tool_choice");
    if (choice == nullptr || *choice == "auto") return;
    tools.required = *choice != "none";
    if (*choice == "required") return;
    for (Tool& tool : tools.list) tool.callable = false;
    tools.shown &= *choice != "none";
    if (*choice == "none") return;
    if (!choice->is_object()) throw request.error("tool_choice", R"(must be "auto", "none", "required" or an object)");

    Fields named = request.required_object("tool_choice");
    if (named.text("type") != "allowed_tools") {
        allow(tools, named);
        tools.parallel = false;
        return;
    }
    Fields allowed = named.required_object("allowed_tools");
    const std::string mode = allowed.required_text("mode");
    if (mode != "auto" && mode != "required") throw allowed.error("mode", R"(must be "auto" or "required")");
    tools.required = mode == "required";
    tools.limited = true;
    for (Fields& entry : allowed.objects("tools", limits::tools)) allow(tools, entry);
}

}  // namespace

bool Tools::any_callable() const { return std::ranges::any_of(list, &Tool::callable); }

Tools read_tools(Fields& request) {
    Tools tools{.parallel = request.flag("parallel_tool_calls").value_or(true)};
    for (Fields& entry : request.objects("tools", limits::tools)) {
        Tool tool = read_tool(entry);
        if (std::ranges::count(tools.list, tool.name, &Tool::name) > 0) {
            throw entry.error("function.name", fmt::format("repeats \"{}\"", tool.name));
        }
        tools.list.push_back(std::move(tool));
    }
    tools.shown = !tools.list.empty();
    read_choice(request, tools);
    if (tools.required && !tools.any_callable())
        throw request.error("tool_choice", "asks for a call, but there are no tools");
    return tools;
}

}  // namespace surefoot
