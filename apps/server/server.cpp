#include "server/server.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "base/json.h"
#include "base/log.h"
#include "model/cores.h"
#include "model/rpc_socket.h"
#include "server/call.h"
#include "server/gate.h"
#include "server/listener.h"
#include "server/metrics.h"
#include "server/page.h"
#include "server/routes.h"

namespace surefoot::server {
namespace {

// The names of ignored fields are the client's text, and it could send any number of them.
constexpr std::size_t most_names_in_header = 32;
constexpr std::size_t most_names_in_log = 256;
constexpr std::size_t name_bytes = 64;

int status_of(ErrorCode code) {
    switch (code) {
        case ErrorCode::NotFound: return 404;
        case ErrorCode::NoToken:
        case ErrorCode::InvalidAnswer: return 422;
        case ErrorCode::Busy: return 429;
        case ErrorCode::Network: return 503;
        case ErrorCode::InvalidLogits:
        case ErrorCode::InvalidModel:
        case ErrorCode::Internal: return 500;
        default: return 400;
    }
}

bool has_path(const Route& route, std::string_view path) {
    if (!route.path.ends_with('*')) return path == route.path;
    return path.size() >= route.path.size() && path.starts_with(route.path.substr(0, route.path.size() - 1));
}

std::string_view method_of(const HttpRequest& request) {
    return request.method == "HEAD" ? "GET" : std::string_view(request.method);
}

}  // namespace

class Server::Router final : public HttpHandler {
public:
    explicit Router(ServerOptions options)
        : site_{std::move(options), Preparation(usable_cores())},
          listener_(site_.options.host, site_.options.port, site_.options.limits) {
        routes_.push_back({"GET", "/metrics", openai_error, [this](Call& call) { send_metrics(call); }});
        for (const auto list : {
                 anthropic_routes,
                 embedding_routes,
                 extraction_routes,
                 model_routes,
                 ollama_routes,
                 openai_routes,
                 responses_routes,
             }) {
            std::ranges::move(list(), std::back_inserter(routes_));
        }
    }

    int port() const { return listener_.port(); }
    const std::string& host() const { return site_.options.host; }

    void run(Pool& pool, std::map<std::string, NumberDefaults> defaults) {
        site_.defaults = std::move(defaults);
        site_.pool = &pool;
        listener_.run(*this);
    }

    void drain() {
        draining_ = true;
        listener_.stop_when_idle();
    }

    std::optional<HttpResponse> screen(const HttpRequest& request) override {
        std::optional<HttpResponse> response = answer_at_once(request);
        if (response) finish(request, *response);
        return response;
    }

    HttpResponse refusal(const HttpRequest& request, int status, const Error& error) override {
        HttpResponse response = error_response(request, status, error);
        finish(request, response);
        return response;
    }

    void handle(HttpRequest& request, Responder& responder) override {
        const Route& route = *route_for(request);
        Call call(site_, request, route.path.ends_with('*') ? request.path.substr(route.path.size() - 1) : "",
                  responder, [&](HttpResponse& response, const UnknownFields& unknown) {
                      name_ignored(unknown.ignored, response);
                      finish(request, response);
                  });
        try {
            route.handle(call);
        } catch (...) {
            const Error error = current_error().worded(site_.options.wording);
            call.respond(error_response(request, status_of(error.code()), error));
        }
    }

private:
    const Route* route_for(const HttpRequest& request) const {
        const auto found = std::ranges::find_if(routes_, [&](const Route& route) {
            return route.method == method_of(request) && has_path(route, request.path);
        });
        return found == routes_.end() ? nullptr : &*found;
    }

    // Anthropic's clients share /v1/models with OpenAI's, and any client may ask for a route that is not here.
    ErrorShape error_shape_for(const HttpRequest& request) const {
        if (request.header("anthropic-version") || request.path.starts_with("/v1/messages/")) return anthropic_error;
        const auto route =
            std::ranges::find_if(routes_, [&](const Route& each) { return has_path(each, request.path); });
        if (route != routes_.end()) return route->errors;
        return request.path.starts_with("/api/") ? ollama_error : openai_error;
    }

    HttpResponse error_response(const HttpRequest& request, int status, const Error& error) const {
        HttpResponse response = json_response(error_shape_for(request)(status, error), status);
        if (status == 429 || status == 503) response.headers.emplace_back("Retry-After", "1");
        if (status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
        return response;
    }

    std::optional<HttpResponse> answer_at_once(const HttpRequest& request) const {
        if (const auto header = foreign_header(request); header && is_loopback(host())) {
            return error_response(
                request, 403,
                {ErrorCode::InvalidInput,
                 fmt::format("the {} header names another site, and this server listens on loopback only", *header)});
        }
        if (request.method == "OPTIONS" && is_local_origin(request.header("Origin").value_or(""))) {
            const std::string asked(request.header("Access-Control-Request-Headers").value_or(""));
            return HttpResponse{
                204, {{"Access-Control-Allow-Headers", asked}, {"Access-Control-Allow-Methods", "GET, POST, DELETE"}}};
        }
        if (request.path == "/health" && method_of(request) == "GET") {
            const std::string_view status = draining_ ? "draining" : loss_of_worker() ? "worker lost" : "ok";
            return json_response({{"status", status}}, status == "ok" ? 200 : 503);
        }
        if (site_.options.page && method_of(request) == "GET") {
            if (std::optional<HttpResponse> file = page_response(request)) return file;
        }
        if (!site_.options.api_key.empty() && !has_key(request, site_.options.api_key)) {
            return error_response(
                request, 401,
                {ErrorCode::InvalidInput,
                 "the API key is missing or wrong; send Authorization: Bearer KEY or x-api-key: KEY"});
        }
        if (route_for(request) == nullptr) return no_route(request);
        if (draining_ && method_of(request) != "GET")
            return error_response(request, 503, {ErrorCode::Busy, "the server is shutting down"});
        return std::nullopt;
    }

    HttpResponse no_route(const HttpRequest& request) const {
        std::string methods;
        for (const Route& route : routes_) {
            if (has_path(route, request.path)) methods.append(methods.empty() ? "" : ", ").append(route.method);
        }
        if (methods.empty()) {
            return error_response(
                request, 404,
                {ErrorCode::NotFound, fmt::format("there is no route {} {}", request.method, request.path)});
        }
        HttpResponse response =
            error_response(request, 405, {ErrorCode::InvalidInput, request.path + " takes " + methods});
        response.headers.emplace_back("Allow", methods);
        return response;
    }

    void name_ignored(const std::vector<std::string>& paths, HttpResponse& response) {
        std::string names;
        for (std::size_t i = 0; i < std::min(paths.size(), most_names_in_header); ++i) {
            const std::string name = percent_encoded(std::string_view(paths[i]).substr(0, name_bytes));
            names.append(i == 0 ? "" : ", ").append(name);
            const std::scoped_lock lock(log_mutex_);
            if (logged_names_.size() < most_names_in_log && logged_names_.insert(name).second)
                log(LogLevel::Warning, fmt::format("ignoring {} in requests; --strict-fields refuses it", name));
        }
        if (paths.size() > most_names_in_header) names += ", ...";
        if (!paths.empty()) response.headers.emplace_back("X-Surefoot-Ignored", names);
    }

    // Every response passes here. Bodies and error messages can quote a prompt, so neither is logged.
    void finish(const HttpRequest& request, HttpResponse& response) {
        if (const auto origin = request.header("Origin"); origin && is_local_origin(*origin)) {
            response.headers.emplace_back("Access-Control-Allow-Origin", *origin);
            response.headers.emplace_back("Access-Control-Expose-Headers", "Retry-After, X-Surefoot-Ignored");
            response.headers.emplace_back("Vary", "Origin");
        }
        if (request.method == "POST")
            log(LogLevel::Info, fmt::format("POST {} {}", dump_compact(request.path.substr(0, 64)), response.status));
        const std::scoped_lock lock(mutex_);
        ++responses_[response.status];
    }

    std::map<int, std::size_t> responses() {
        const std::scoped_lock lock(mutex_);
        return responses_;
    }

    void send_metrics(Call& call) {
        call.respond({.headers = {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}},
                      .body = metrics_text(*site_.pool, responses())});
    }

    Site site_;
    std::vector<Route> routes_;
    std::atomic<bool> draining_ = false;
    std::mutex mutex_;
    std::map<int, std::size_t> responses_;
    std::mutex log_mutex_;
    std::set<std::string> logged_names_;
    Listener listener_;
};

Server::Server(ServerOptions options) : router_(std::make_unique<Router>(std::move(options))) {}

Server::~Server() = default;

int Server::port() const { return router_->port(); }

std::string Server::url() const {
    const std::string& host = router_->host();
    return fmt::format("http://{}:{}", host.find(':') != std::string::npos ? "[" + host + "]" : host, port());
}

void Server::run(Pool& pool, std::map<std::string, NumberDefaults> defaults) {
    router_->run(pool, std::move(defaults));
}

void Server::drain() { router_->drain(); }

}  // namespace surefoot::server
