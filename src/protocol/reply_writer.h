// What a server needs of each wire format: a reply as the bytes of a stream, or as one JSON body.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/json.h"
#include "chat/reply.h"
#include "service/exchange.h"

namespace surefoot {

// A stream is opening(), any number of events() and keep_alive(), and then closing() or failure(). Each may be empty.
class ReplyWriter {
public:
    virtual ~ReplyWriter() = default;

    virtual std::string_view stream_type() const { return "text/event-stream"; }
    virtual std::string opening() { return {}; }
    // For the events of one step, which `reply` has taken in.
    virtual std::string events(const ReplyEvents& events, const Reply& reply) = 0;
    // Something that this protocol's clients take for a sign of life, and that adds nothing to the reply.
    virtual std::string keep_alive() = 0;
    virtual std::string closing(const Reply& reply) = 0;
    virtual std::string failure(const Error& error, const Reply& reply) = 0;

    // For a request that does not stream.
    virtual Json whole(const Reply& reply) = 0;
};

// A request under way, and how to answer it.
struct WireExchange {
    Exchange exchange;
    std::unique_ptr<ReplyWriter> writer;
    bool stream = false;
};

// One server-sent event, with a name unless that is empty.
inline std::string server_sent_event(const Json& data, const std::string& name = {}) {
    return (name.empty() ? "" : "event: " + name + "\n") + "data: " + dump_compact(data) + "\n\n";
}

}  // namespace surefoot
