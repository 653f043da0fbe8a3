// One life of a server's process or session: agreeing on a revision, then requests and their replies.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "base/json.h"
#include "mcp/client.h"
#include "mcp/revisions.h"
#include "mcp/transport.h"

namespace surefoot::mcp {

struct Reply {
    enum class Kind : std::uint8_t {
        Result,
        Failed,   // the server refused the request, or its reply was of no use
        Silent,   // no reply came in time
        GivenUp,  // the caller cancelled it
        Unsent,   // the connection is gone, and the server cannot have acted on the request
    };
    Kind kind = Kind::Result;
    Json value;         // the result, or the server's JSON-RPC error if it gave one
    std::string cause;  // continues "the server ...", and has not been through the Redactor
};

class Connection {
public:
    using Clock = std::chrono::steady_clock;

    Connection(const ServerConfig& config, const Redactor& redactor) : config_(config), redactor_(redactor) {}

    // Leaves a connection that is good, as far as can be known, unless the reply is a failure. Throws if the server's
    // program cannot be started.
    Reply open(const Cancelled& cancelled);
    void close();

    // Empty while closed.
    const std::string& revision() const { return revision_; }
    bool is_modern() const;

    // Needs an open connection. Closes it if the server has died or does not answer.
    Reply request(const std::string& method, Json params, Headers headers, const Cancelled& cancelled);

    // What the server gets for a request of its own, or null where surefoot has nothing to give.
    Json answer_to(const Json& request) const;

private:
    struct Wait {
        Clock::time_point deadline;
        const Cancelled& cancelled;
        Clock::duration patience = std::chrono::hours(24 * 365);  // counts once the server has taken the request
    };

    Reply negotiate(const Wait& wait);
    Reply discover(const Wait& wait);
    Reply initialize(const Wait& wait);
    void restart();

    Reply exchange(const std::string& method, Json params, Headers headers, const Wait& wait);
    Reply await(const Wait& wait);
    Reply reply_of(const Fault& fault);
    void serve(const Json& request);
    void notify(const Json& message);
    Json capabilities() const;

    const ServerConfig& config_;
    const Redactor& redactor_;
    std::unique_ptr<Transport> transport_;
    std::string revision_;
    std::int64_t id_ = 0;      // of the last request
    std::string noise_;        // the last thing that was no message, while that request waited
    bool lost_ = false;        // the transport is of no more use
    bool unanswered_ = false;  // the last request got no reply
    bool known_old_ = false;   // the server needed `initialize` the last time, so it is spared the probe
};

}  // namespace surefoot::mcp
