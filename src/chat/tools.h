// The tools of one request, and which of them the reply may call.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "chat/fields.h"

namespace surefoot {

struct Tool {
    std::string name;
    std::string path;                        // of its parameters in the request
    std::shared_ptr<const Json> function;    // name, description and parameters, as the prompt shows them
    std::shared_ptr<const Json> parameters;  // a schema for an object
    bool callable = true;
};

struct Tools {
    std::vector<Tool> list;
    bool required = false;  // the reply is calls and nothing else
    bool parallel = true;
    bool shown = false;    // the prompt lists them, even those that may not be called
    bool limited = false;  // to those that `allowed_tools` lists, which may be none

    bool any_callable() const;
};

// Reads `tools`, `tool_choice` and `parallel_tool_calls`.
Tools read_tools(Fields& request);

}  // namespace surefoot
