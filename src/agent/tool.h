// Something that the model may call: a built-in tool, a tool of an MCP server, or the host's own function.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/json.h"

namespace surefoot::agent {

struct ResultImage {
    std::string base64;
    std::string note;  // what stands for it in the text while it is not shown
};

struct Result {
    std::string text;  // any bytes; the loop caps them and makes them valid UTF-8
    bool is_error = false;
    std::vector<ResultImage> images;
};

// True once the run has been cancelled or is out of time. Whatever waits asks it several times a second.
using Cancelled = std::function<bool()>;

struct Tool {
    std::string name;
    std::string description;
    Json parameters;  // a JSON Schema for an object
    // Gets only arguments that satisfy `parameters`. What it throws goes to the model as an error.
    std::function<Result(const Json& arguments, const Cancelled& cancelled)> run;
    std::string server;  // the MCP server that it belongs to, if any
    // Only a built-in tool has it: where a path leads, from the top of its workspace.
    std::function<std::string(const std::string& path)> resolve;
    // Only a tool that writes a file has it: the hunks of the diff that a call would make. It throws as `run` would.
    std::function<std::string(const Json& arguments)> preview;
};

}  // namespace surefoot::agent
