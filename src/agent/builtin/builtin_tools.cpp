// How each built-in tool is described to the model. Every word here is in every prompt.
#include "agent/builtin_tools.h"

#include <algorithm>
#include <array>
#include <memory>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "agent/builtin/file_tools.h"
#include "agent/builtin/shell.h"
#include "base/error.h"

namespace surefoot::agent {
namespace {

struct Call {
    const Workspace& workspace;
    const BuiltinOptions& options;
    const Json& arguments;
    const Cancelled& cancelled;

    std::string text(const char* name) const { return arguments.value(name, ""); }
    // To a schema, 1e30 is an integer too.
    std::size_t count(const char* name, double least) const {
        return static_cast<std::size_t>(std::clamp(arguments.value(name, least), least, 1e15));
    }
    FileQuery query() const { return {text("path"), text("pattern"), count("skip", 0)}; }
};

struct Builtin {
    std::string_view name;
    const char* description;
    const char* properties;
    std::size_t required;  // how many of the first properties
    Result (*run)(const Call&);
};

constexpr std::array<Builtin, 6> builtins{{
    {"read_file", "Read a text file. A long one comes in pages.",
     R"({"path": {"type": "string"},
         "line": {"type": "integer", "minimum": 1, "description": "Where to start"},
         "column": {"type": "integer", "minimum": 1}})",
     1,
     [](const Call& call) {
         return Result{read_file(call.workspace, call.text("path"), call.count("line", 1), call.count("column", 1))};
     }},
    {"write_file", "Create a file, or replace all of it.",
     R"({"path": {"type": "string"}, "content": {"type": "string"}})", 2,
     [](const Call& call) { return Result{write_file(call.workspace, call.text("path"), call.text("content"))}; }},
    {"edit_file", "Replace a piece of text that occurs once in a file.",
     R"({"path": {"type": "string"}, "old_text": {"type": "string"}, "new_text": {"type": "string"}})", 3,
     [](const Call& call) {
         return Result{edit_file(call.workspace, call.text("path"), call.text("old_text"), call.text("new_text"))};
     }},
    {"list_files", "List the files in the current folder, or in one below it.",
     R"({"path": {"type": "string", "description": "A relative path, such as \".\"", "default": "."},
         "pattern": {"type": "string", "description": "A glob such as *.txt, to find names at any depth"},
         "skip": {"type": "integer", "minimum": 0}})",
     0, [](const Call& call) { return Result{list_files(call.workspace, call.query(), call.cancelled)}; }},
    {"search_files", "Find the lines that contain some text, in the files below the current folder.",
     R"({"pattern": {"type": "string", "minLength": 1, "description": "Text or a regex"},
         "path": {"type": "string", "description": "A relative path, such as \".\"", "default": "."},
         "skip": {"type": "integer", "minimum": 0}})",
     1, [](const Call& call) { return Result{search_files(call.workspace, call.query(), call.cancelled)}; }},
    {"shell", "Run a shell command and get its output.", R"({"command": {"type": "string"}})", 1,
     [](const Call& call) {
         const ShellPlace place{call.workspace.path(), call.options.copy.empty() ? "" : call.options.workspace};
         return run_shell(call.text("command"), place, call.options.shell_timeout, call.cancelled);
     }},
}};

std::function<std::string(const Json&)> preview_of(std::string_view name,
                                                   const std::shared_ptr<const Workspace>& workspace) {
    if (name == "write_file")
        return
            [workspace](const Json& given) { return preview_write(*workspace, given.at("path"), given.at("content")); };
    if (name != "edit_file") return {};
    return [workspace](const Json& given) {
        return preview_edit(*workspace, given.at("path"), given.at("old_text"), given.at("new_text"));
    };
}

Json parameters_of(const Builtin& builtin) {
    const Json properties = parse_json(builtin.properties, builtin.name);
    Json required = Json::array();
    for (auto property = properties.begin(); required.size() < builtin.required; ++property) {
        required.push_back(property.key());
    }
    return {{"type", "object"}, {"properties", properties}, {"required", required}, {"additionalProperties", false}};
}

}  // namespace

std::vector<std::string> builtin_tool_names() {
    std::vector<std::string> names;
    for (const Builtin& builtin : builtins) names.emplace_back(builtin.name);
    return names;
}

Tool builtin_tool(std::string_view name, const BuiltinOptions& options) {
    const auto* const builtin = std::ranges::find(builtins, name, &Builtin::name);
    if (builtin == builtins.end()) {
        throw Error(ErrorCode::InvalidInput, fmt::format("there is no built-in tool \"{}\"; there are {}", name,
                                                         fmt::join(builtin_tool_names(), ", ")));
    }
    const auto workspace = options.copy.empty() ? std::make_shared<const Workspace>(options.workspace)
                                                : std::make_shared<const Workspace>(options.copy, options.workspace);
    return {.name = std::string(name),
            .description = builtin->description,
            .parameters = parameters_of(*builtin),
            .run =
                [builtin, workspace, options](const Json& arguments, const Cancelled& cancelled) {
                    return builtin->run({*workspace, options, arguments, cancelled});
                },
            .resolve = [workspace](const std::string& path) { return workspace->resolve(path); },
            .preview = preview_of(name, workspace)};
}

}  // namespace surefoot::agent
