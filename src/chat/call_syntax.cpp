#include "chat/call_syntax.h"

#include <array>

#include <fmt/core.h>

#include "base/json.h"
#include "chat/xml_arguments.h"

namespace surefoot {
namespace {

constexpr std::string_view name_key = R"({"name": ")";
constexpr std::string_view arguments_key = R"(", "arguments": )";

// Where one format's text contains another's, the longer comes first.
constexpr std::array<CallSyntax, 6> native{{
    {.name = "hermes",
     .trigger = "<tool_call>",
     .before_name = "\n{\"name\": \"",
     .before_arguments = arguments_key,
     .after_arguments = "}\n</tool_call>",
     .next = "\n<tool_call>\n{\"name\": \""},
    {.name = "qwen-xml",
     .trigger = "<tool_call>",
     .before_name = "\n<function=",
     .before_arguments = ">\n",
     .after_arguments = "</function>\n</tool_call>",
     .next = "\n<tool_call>\n<function=",
     .xml = true},
    {.name = "mistral-v3",
     .trigger = "[TOOL_CALLS]",
     .before_name = R"( [{"name": ")",
     .before_arguments = arguments_key,
     .after_arguments = "}",
     .next = R"(, {"name": ")",
     .close = "]",
     .short_ids = true},
    {.name = "mistral-nemo",
     .trigger = "[TOOL_CALLS]",
     .before_name = R"([{"name": ")",
     .before_arguments = arguments_key,
     .after_arguments = "}",
     .next = R"(, {"name": ")",
     .close = "]",
     .short_ids = true},
    {.name = "mistral",
     .trigger = "[TOOL_CALLS]",
     .before_arguments = "[ARGS]",
     .next = "[TOOL_CALLS]",
     .short_ids = true},
    {.name = "llama3", .before_name = name_key, .before_arguments = R"(", "parameters": )", .after_arguments = "}"},
}};

constexpr CallSyntax generic_calls{.name = "generic",
                                   .trigger = "<tool_call>",
                                   .before_name = name_key,
                                   .before_arguments = arguments_key,
                                   .after_arguments = "}</tool_call>",
                                   .next = "\n<tool_call>{\"name\": \""};

}  // namespace

std::span<const CallSyntax> native_syntaxes() { return native; }

const CallSyntax& generic_syntax() { return generic_calls; }

std::string write_call_start(const CallSyntax& syntax, std::string_view name, const Json& arguments) {
    return fmt::format("{}{}{}{}{}", syntax.trigger, syntax.before_name, name, syntax.before_arguments,
                       syntax.xml ? XmlArguments::write(arguments) : dump_spaced(arguments));
}

}  // namespace surefoot
