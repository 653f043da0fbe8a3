// The tools of one MCP server, over stdio or Streamable HTTP. One thread at a time may use a Client.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/json.h"
#include "mcp/config.h"

namespace surefoot::mcp {

struct ToolInfo {
    std::string name;
    std::string description;
    Json input_schema;  // a JSON object, as the server wrote it
};

struct ImageContent {
    std::string base64;
    std::string note;  // what stands for it in the result's text
};

struct CallResult {
    std::string text;       // images, audio and other binary content become a short note
    bool is_error = false;  // the tool ran and failed
    std::vector<ImageContent> images;
};

// What a call throws when it may have reached the server, and no reply came.
class Unanswered : public Error {
public:
    using Error::Error;
};

// Asked several times a second while a request waits. May be empty.
using Cancelled = std::function<bool()>;

// The server is started or reached by the first request, and again by the first request after it has died or hung.
// A request that fails, times out or is cancelled throws an Error that names the server and the cause, with the end of
// the server's standard error. A call that may have run is never sent again.
class Client {
public:
    explicit Client(ServerConfig config);
    Client(const Client&) = delete;
    Client& operator=(const Client&) = delete;
    // Ends the session, and the server's process with everything that it started.
    ~Client();

    const std::string& name() const;

    // The revision of the protocol that is spoken, such as "2026-07-28". Empty while there is no connection.
    std::string revision() const;

    // What the server wants its clients' models to know, as of the last connection. Often empty.
    const std::string& instructions() const;

    // All pages of the list. A malformed tool is left out, with a warning in the log.
    std::vector<ToolInfo> list_tools(const Cancelled& cancelled = {});
    CallResult call(const std::string& tool, const Json& arguments, const Cancelled& cancelled = {});

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace surefoot::mcp
