// HTTP's messages, and what the listener and its handler ask of each other.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/limits.h"

namespace surefoot::server {

using Headers = std::vector<std::pair<std::string, std::string>>;

struct HttpRequest {
    std::string method;
    std::string path;  // percent-decoded, and without the query
    Headers headers;
    std::string body;

    // The name's case does not count.
    std::optional<std::string_view> header(std::string_view name) const;
};

struct HttpResponse {
    int status = 200;
    Headers headers;
    std::string body;
};

// Answers one request, with send() or with begin(), write() and end(). Once the client has left, they do nothing.
class Responder {
public:
    virtual ~Responder() = default;

    virtual void send(HttpResponse response) = 0;
    virtual void begin(HttpResponse head) = 0;
    // Waits while the client is more than HttpLimits::unsent_bytes behind.
    virtual void write(std::string_view piece) = 0;
    virtual void end() = 0;
    // Safe from any thread.
    virtual bool closed() const = 0;
};

class HttpHandler {
public:
    virtual ~HttpHandler() = default;

    // These two run on the thread that all connections share, and must not wait. The request has no body yet.
    // A response from screen() is the answer, even on a connection past the limit, and the body is never stored.
    virtual std::optional<HttpResponse> screen(const HttpRequest& request) = 0;
    virtual HttpResponse refusal(const HttpRequest& request, int status, const Error& error) = 0;

    // Runs on a thread of the request's own.
    virtual void handle(HttpRequest& request, Responder& responder) = 0;
};

// docs/server.md lists them.
struct HttpLimits {
    std::size_t connections = 1024;
    std::size_t head_bytes = std::size_t{64} << 10;
    std::size_t body_bytes = limits::body_bytes;
    std::size_t all_body_bytes = std::size_t{256} << 20;  // of all requests together, beyond a piece of each
    std::size_t unsent_bytes = std::size_t{1} << 20;
    std::chrono::milliseconds idle = std::chrono::seconds(60);
    // A client has `patience` to send its head, and to send or take each further piece.
    std::size_t piece_bytes = std::size_t{64} << 10;
    std::chrono::milliseconds patience = std::chrono::seconds(30);
};

std::string percent_decoded(std::string_view text);
// Leaves letters, digits and _-.[] as they are, so that any text can stand in a header or a log.
std::string percent_encoded(std::string_view text);

}  // namespace surefoot::server
