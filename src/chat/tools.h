// The tools of one request, and which of them the reply may call.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/json_fwd.h"

namespace surefoot {

struct ChatRequest;
class TextGrammar;

struct Tool {
    std::string name;
    std::string path;                        // of its parameters in the request
    std::shared_ptr<const Json> function;    // name, description and parameters, as the prompt shows them
    std::shared_ptr<const Json> parameters;  // a schema for an object
    bool callable = true;
    std::shared_ptr<const TextGrammar> grammar;  // of the one parameter, or null
};

struct Tools {
    std::vector<Tool> list;
    bool required = false;  // the reply is calls and nothing else
    bool parallel = true;
    bool shown = false;    // the prompt lists them, even those that may not be called
    bool limited = false;  // to those that the request's choice lists, which may be none

    bool any_callable() const;
};

// Throws for a definition that cannot be used, and for a choice that cannot be met.
Tools tools_of(const ChatRequest& request);

}  // namespace surefoot
