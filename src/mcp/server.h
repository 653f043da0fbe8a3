// Serves tools to one MCP client, over lines of JSON-RPC. Each call runs on a thread of its own.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "mcp/client.h"

namespace surefoot::mcp {

struct CallControl {
    Cancelled cancelled;                                       // safe from any thread
    std::function<void(const std::string& message)> progress;  // may be called at any rate
};

struct ServedResult {
    std::string text;
    Json structured;  // an object, or null
    bool is_error = false;
};

struct ServedTool {
    ToolInfo info;
    // What it throws is a result that tells of an error. Several calls may run at once.
    std::function<ServedResult(const Json& arguments, const CallControl& control)> run;
    bool read_only = false;
};

class Server {
public:
    // `write` gets whole lines, never on two threads at once.
    Server(std::vector<ServedTool> tools, std::string instructions, std::function<void(std::string_view)> write);
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;
    // Cancels the calls that are under way, and waits for them.
    ~Server();

    // More of the client's bytes, cut anywhere.
    void receive(std::string_view bytes);

private:
    struct Call;

    void take_line(std::string_view line);
    void take(const Json& message);
    Json answer(const std::string& method, const Json& params, bool modern) const;
    void start(const Json& id, const Json& params, bool modern);
    void run(Call& call, const ServedTool& tool, const Json& params, bool modern);
    void refuse(const Json& id, int code, const std::string& message, const Json& data = {});
    void send(Json message);

    std::vector<ServedTool> tools_;
    std::string instructions_;
    std::function<void(std::string_view)> write_;
    std::mutex writing_;
    std::string line_;
    bool overlong_ = false;  // the rest of this line is dropped
    std::list<Call> calls_;
};

}  // namespace surefoot::mcp
