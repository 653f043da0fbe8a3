// One request, as a route sees it. It lives on the request's own thread, which may wait.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/fields.h"
#include "base/json.h"
#include "protocol/reply_writer.h"
#include "server/http.h"
#include "server/options.h"
#include "server/preparation.h"
#include "service/pool.h"

namespace surefoot::server {

// What all calls share.
struct Site {
    ServerOptions options;
    Preparation preparation;
    Pool* pool = nullptr;
    std::map<std::string, NumberDefaults> defaults;  // by model
};

class Call {
public:
    // `finish` sees the head of the response before it goes out.
    Call(Site& site, HttpRequest& request, std::string rest, Responder& responder,
         std::function<void(HttpResponse&, const UnknownFields&)> finish);

    const HttpRequest& request() const { return request_; }
    const ServerOptions& options() const { return site_.options; }
    // What the * of the route's path stands for.
    const std::string& rest() const { return rest_; }
    // Throws unless it is JSON. It is gone once reply() has started the request.
    const Json& body();
    // For the body's Fields. What they leave out is named in a header of the response.
    UnknownFields* unknown() { return &unknown_; }

    // The body's `model`, or empty.
    std::string model_name();
    // For list(), status() and budget(), none of which loads a model or waits.
    const Pool& pool() const { return *site_.pool; }
    // Waits until the model is loaded or the client leaves, so never ask first inside prepare() or reply(). It stays
    // loaded while the call lives, and a call has only one. Throws what Pool::acquire() throws.
    const Pool::Lease& lease(std::string_view name);
    // These two refuse a model of another kind before they load it.
    Service& service(std::string_view name);
    Embedder& embedder(std::string_view name, ModelKind kind);
    // With the defaults of the model that the call has. If the body's `model` names one of its adapters, that is one.
    ChatRequest with_defaults(ChatRequest request);
    // They cancel the request when the client leaves.
    Hooks hooks() const;
    // Throws if the client has left, which ends work that nobody waits for.
    void require_client() const;

    // For work that grows with the request, such as tokenizing, but not for waiting: see Preparation. Throws, and does
    // not run it, if the client has left.
    void prepare(const std::function<void()>& work);
    // Prepares a request with `start`, and answers with its reply: whole, or as a stream with keep-alives.
    void reply(const std::function<WireExchange()>& start);
    void send(const Json& body, int status = 200);
    void respond(HttpResponse response);

private:
    void require_kind(std::string_view name, ModelKind kind) const;
    void stream(Exchange& exchange, ReplyWriter& writer);

    Site& site_;
    HttpRequest& request_;
    std::size_t body_bytes_;
    std::string rest_;
    Responder& responder_;
    std::function<void(HttpResponse&, const UnknownFields&)> finish_;
    UnknownFields unknown_;
    std::optional<Json> body_;
    std::optional<Pool::Lease> lease_;
    bool preparing_ = false;
};

HttpResponse json_response(const Json& body, int status = 200);

}  // namespace surefoot::server
