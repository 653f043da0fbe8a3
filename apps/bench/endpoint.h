// A client of one OpenAI-compatible server. It connects directly, never through a proxy.
#pragma once

#include <string>

#include "bench/reply.h"

namespace surefoot::bench {

class Endpoint {
public:
    // `url` is http[s]://HOST[:PORT][/PATH][#MODEL]; without a path, it is /v1. Without MODEL, the server's list must
    // not offer a choice. Throws InvalidInput, or Network if nothing answers.
    explicit Endpoint(const std::string& url);

    // `body` is a JSON object without "model". A failure is part of the Reply.
    Reply chat(const std::string& body) const;

private:
    std::string base_;
    std::string model_;
};

}  // namespace surefoot::bench
