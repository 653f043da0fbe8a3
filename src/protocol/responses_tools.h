// The tools of OpenAI's Responses API: functions, custom tools and namespaces of both. The model sees only functions.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/fields.h"
#include "chat/chat_request.h"

namespace surefoot::responses {

// The one parameter of the function that stands for a custom tool.
inline constexpr const char* input_key = "input";

// A tool as the client knows it.
struct ToolName {
    std::string space;  // empty outside a namespace
    std::string name;
    bool custom = false;

    // The name that the model sees.
    std::string flat() const;
};

// Of an entry that names a tool: a call, or a choice.
ToolName tool_named_in(Fields& entry);

struct Toolbox {
    std::vector<ToolDefinition> definitions;
    std::map<std::string, ToolName> names;  // by the name that the model sees
    Json echo = Json::array();              // as the response lists them

    // Reads the field `tools`.
    void add_from(Fields& holder, UnknownFields* unknown);
    // Reads `tool_choice` and `parallel_tool_calls`.
    ToolChoice read_choice(Fields& request) const;
};

}  // namespace surefoot::responses
