// Carries the text of JSON-RPC messages to one server and back. No call blocks but receive(), and everything happens
// on the caller's thread. One request is awaited at a time.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mcp/config.h"
#include "mcp/redactor.h"

namespace surefoot::mcp {

inline constexpr std::size_t message_bytes = std::size_t{32} << 20;
inline constexpr const char* too_large = "sent a message of more than 32 MiB";

using Headers = std::map<std::string, std::string>;

struct Outgoing {
    std::string text;
    Headers headers;  // for HTTP
};

// Why no reply to the awaited request will come.
struct Fault {
    enum class Kind : std::uint8_t {
        Request,  // the connection is still good
        Lost,     // the connection is not, and the server may have acted on the request
        Unsent,   // the connection is not, and the server cannot have acted on the request
    };
    Kind kind;
    std::string cause;  // continues "the server ..."
    std::string body;   // of an HTTP error, which may be a JSON-RPC error
};

struct Arrivals {
    std::vector<std::string> messages;  // may be noise
    std::optional<Fault> fault;         // holds unless the reply is among the messages
};

class Transport {
public:
    // Ends the session or the process, after a short wait for what has been sent.
    virtual ~Transport() = default;

    virtual void request(const Outgoing& message) = 0;
    // Stops awaiting the request.
    virtual void settle() {}
    // Sends a notification, or an answer to the server's request.
    virtual void notify(const Outgoing& message) = 0;
    // Adopts the revisions with `initialize`, in which HTTP has a session and its streams can be resumed.
    virtual void open_session(const Headers& /*headers*/) {}

    virtual Arrivals receive(std::chrono::milliseconds wait) = 0;

    // Whether the server has taken all that was sent, as far as can be known.
    virtual bool delivered() const = 0;
    // The end of the server's standard error.
    virtual std::string last_words() const { return {}; }
};

std::unique_ptr<Transport> stdio_transport(const ServerConfig& config, const Redactor& redactor);
std::unique_ptr<Transport> http_transport(const ServerConfig& config);

}  // namespace surefoot::mcp
