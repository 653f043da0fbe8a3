#include "protocol/responses_tools.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <fmt/core.h>

#include "base/limits.h"
#include "constraint/canonical.h"
#include "constraint/text_grammar.h"
#include "protocol/hosted_tools.h"
#include "protocol/openai_request.h"

namespace surefoot::responses {
namespace {

// Gives the tool its grammar, and returns what the model is told of its input.
std::string read_input_format(Fields& format, ToolDefinition& tool) {
    const std::string type = format.required_text("type");
    if (type == "text") return {};
    if (type != "grammar") throw format.error("type", R"(must be "text" or "grammar")");
    const std::string syntax = format.required_text("syntax");
    if (syntax != "lark" && syntax != "regex") throw format.error("syntax", R"(must be "lark" or "regex")");
    const std::string definition = format.required_text("definition");
    const bool lark = syntax == "lark";
    tool.grammar = blaming(format.path_of("definition"), [&] {
        return std::make_shared<const TextGrammar>(lark ? TextGrammar::of_lark(definition)
                                                        : TextGrammar::of_regex(definition));
    });
    return (lark ? "Text that follows this Lark grammar:\n" : "Text that matches this regex: ") + definition;
}

void read_custom(Fields& entry, ToolDefinition& tool, Json& echo) {
    Json input{{"type", "string"}};
    if (std::optional<Fields> format = entry.object("format")) {
        if (const std::string told = read_input_format(*format, tool); !told.empty()) input["description"] = told;
        format->refuse_others();
        echo["format"] = format->json();
    }
    tool.parameters = {{"type", "object"},
                       {"properties", {{input_key, std::move(input)}}},
                       {"required", Json::array({input_key})},
                       {"additionalProperties", false}};
}

// Returns its echo. `preface` stands before its description.
Json add_tool(Toolbox& box, Fields& entry, const std::string& space, const std::string& preface) {
    const std::string type = entry.text("type").value_or("function");
    if (type != "function" && type != "custom") throw entry.error("type", R"(must be "function" or "custom")");
    if (box.definitions.size() == limits::tools)
        throw Error::at("tools", fmt::format("may have at most {} items", limits::tools), ErrorCode::TooLarge);
    const ToolName name{space, entry.required_text("name"), type == "custom"};
    const std::string description = entry.text("description").value_or("");
    ToolDefinition tool{.name = name.flat(), .description = preface + description, .path = entry.path()};
    Json echo{{"type", type}, {"name", name.name}, {"description", description}};
    if (name.custom) {
        read_custom(entry, tool, echo);
    } else {
        if (const Json* parameters = entry.find("parameters")) tool.parameters = with_empty_values_mended(*parameters);
        echo.update({{"parameters", tool.parameters.empty() ? Json() : tool.parameters}, {"strict", true}});
    }
    // Every call is held to its schema, whatever `strict` says. The other one describes what the client sends back.
    entry.ignore({"strict", "output_schema"});
    entry.refuse_others();
    box.names.emplace(tool.name, name);
    box.definitions.push_back(std::move(tool));
    return echo;
}

Json add_namespace(Toolbox& box, Fields& entry) {
    const std::string space = entry.required_text("name");
    const std::string description = entry.text("description").value_or("");
    Json tools = Json::array();
    for (Fields& member : entry.objects("tools", limits::tools))
        tools.push_back(add_tool(box, member, space, tools.empty() && !description.empty() ? description + "\n" : ""));
    entry.refuse_others();
    return {{"type", "namespace"}, {"name", space}, {"description", description}, {"tools", std::move(tools)}};
}

}  // namespace

std::string ToolName::flat() const {
    if (space.empty()) return name;
    return space + (space.ends_with("__") ? "" : "__") + name;
}

ToolName tool_named_in(Fields& entry) {
    return {.space = entry.text("namespace").value_or(""), .name = entry.required_text("name")};
}

void Toolbox::add_from(Fields& holder, UnknownFields* unknown) {
    for (Fields& entry : openai::own_tools(holder, unknown))
        echo.push_back(entry.text("type") == "namespace" ? add_namespace(*this, entry)
                                                         : add_tool(*this, entry, "", ""));
}

ToolChoice Toolbox::read_choice(Fields& request) const {
    if (std::optional<ToolChoice> choice = openai::read_tool_mode(request)) return std::move(*choice);
    const auto read_one = [this](Fields& entry) -> ToolChoice::Allowed {
        if (openai::is_hosted(entry)) throw openai::hosted_error(entry);
        const ToolName given = tool_named_in(entry);
        // A choice need not say the namespace of a name that stands in only one.
        const auto is_meant = [&](const auto& known) { return given.space.empty() && known.second.name == given.name; };
        const bool unique = std::ranges::count_if(names, is_meant) == 1;
        return {unique ? std::ranges::find_if(names, is_meant)->first : given.flat(), entry.path_of("name")};
    };
    Fields named = request.required_object("tool_choice");
    if (named.text("type") == "allowed_tools") return openai::read_allowed_tools(request, named, read_one);
    return {ToolChoice::Mode::Required, std::vector{read_one(named)}, false};
}

}  // namespace surefoot::responses
