// An OpenAI-compatible server on loopback whose replies a test writes.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

namespace httplib {
class Server;
}

namespace surefoot::testing {

class ScriptedServer {
public:
    // Maps a chat request's body to the reply's. A reply that starts with {"error" has status 400.
    using Script = std::function<std::string(const std::string&)>;

    // `models` is the JSON array that /v1/models gives as "data".
    explicit ScriptedServer(const Script& script, const std::string& models = R"([{"id": "tiny"}])");
    ScriptedServer(const ScriptedServer&) = delete;
    ScriptedServer& operator=(const ScriptedServer&) = delete;
    ~ScriptedServer();

    std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }

private:
    std::unique_ptr<httplib::Server> http_;
    int port_;
    std::thread listener_;
};

}  // namespace surefoot::testing
