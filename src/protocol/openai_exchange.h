// One of OpenAI's requests under way: its body goes in, and chunks or a response come out.
#pragma once

#include <optional>
#include <vector>

#include "protocol/openai_request.h"
#include "protocol/openai_response.h"
#include "protocol/reply_writer.h"
#include "service/service.h"

namespace surefoot::openai {

struct JsonExchange {
    Exchange exchange;
    ResponseWriter writer;
    bool stream = false;

    // As Exchange::next(). A request that does not stream has no chunks.
    std::optional<std::vector<Json>> next();
    // Waits for the end.
    Json response() { return writer.whole(exchange.wait()); }
};

// Throws Error, with the field at fault as its param. The last two are as for read_chat(), and `defaults` are
// OpenAI's if absent.
JsonExchange start(Service& service, Endpoint endpoint, const Json& body, const Hooks& hooks = {},
                   std::optional<ChatRequest> defaults = std::nullopt, UnknownFields* unknown = nullptr);

// The same, with its chunks as server-sent events.
WireExchange over_http(JsonExchange started);

}  // namespace surefoot::openai
