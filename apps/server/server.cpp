#include "server.h"

#include <cerrno>
#include <condition_variable>
#include <ctime>
#include <map>
#include <mutex>
#include <system_error>
#include <utility>

#include <fmt/core.h>
#include <httplib.h>

#include "base/json.h"
#include "base/limits.h"
#include "base/log.h"
#include "gate.h"
#include "metrics.h"
#include "protocol/openai_exchange.h"

namespace surefoot::server {
namespace {

using openai::Endpoint;
using HttpRequest = httplib::Request;
using HttpResponse = httplib::Response;
using Handled = httplib::Server::HandlerResponse;

// More threads than the queue has places, so that a full queue gets its 429 at once.
constexpr std::size_t resident_threads = 8;
constexpr std::size_t most_threads = 3 * limits::queued_requests;
constexpr std::time_t idle_seconds = 30;

int status_of(ErrorCode code) {
    switch (code) {
        case ErrorCode::NotFound: return 404;
        case ErrorCode::NoToken:
        case ErrorCode::InvalidAnswer: return 422;
        case ErrorCode::Busy: return 429;
        case ErrorCode::InvalidLogits:
        case ErrorCode::InvalidModel:
        case ErrorCode::Internal: return 500;
        default: return 400;
    }
}

void send(HttpResponse& response, const Json& body) { response.set_content(dump_compact(body), "application/json"); }

void send_error(HttpResponse& response, int status, const Error& error) {
    response.status = status;
    if (status == 429 || status == 503) response.set_header("Retry-After", "1");
    send(response, {{"error", openai::error_json(error)}});
}

// Writes all the events in one call of the provider, since httplib stops calling it when the server stops.
bool stream_events(openai::JsonExchange& exchange, const Wording& wording, httplib::DataSink& sink) {
    const auto write = [&](const std::string& events) {
        return events.empty() || sink.write(events.data(), events.size());
    };
    const auto event = [](const Json& data) { return "data: " + dump_compact(data) + "\n\n"; };
    std::string ending;
    try {
        while (const std::optional<std::vector<Json>> chunks = exchange.next()) {
            std::string events;
            for (const Json& chunk : *chunks) events += event(chunk);
            if (!write(events)) return false;
        }
    } catch (...) {
        ending = event({{"error", openai::error_json(current_error().worded(wording))}});
    }
    if (!write(ending + "data: [DONE]\n\n")) return false;
    sink.done();
    return true;
}

// httplib's pool throws when it cannot grow, which would end the server. By then it has queued the connection.
class Workers final : public httplib::TaskQueue {
public:
    bool enqueue(std::function<void()> work) override {
        try {
            return pool_.enqueue(std::move(work));
        } catch (const std::system_error&) {
            log(LogLevel::Warning, "a connection has to wait: " + current_error().message());
            return true;
        }
    }
    void shutdown() override { pool_.shutdown(); }

private:
    httplib::ThreadPool pool_{resident_threads, most_threads};
};

}  // namespace

class Server::Routes {
public:
    explicit Routes(ServerOptions options) : options_(std::move(options)) {
        defaults_at(Endpoint::Chat);  // a bad one is refused now, and not in every request
        http_.new_task_queue = [] { return new Workers; };
        // httplib's default lets a second server take the same port in silence.
        http_.set_socket_options([](socket_t socket) {
            const int yes = 1;
            setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
        });
        http_.set_tcp_nodelay(true).set_payload_max_length(limits::body_bytes);
        http_.set_keep_alive_timeout(idle_seconds).set_read_timeout(idle_seconds).set_write_timeout(idle_seconds);
        add_routes();

        errno = 0;
        const int asked = options_.port;
        if (asked == 0) options_.port = http_.bind_to_any_port(options_.host);
        if (options_.port < 0 || (asked != 0 && !http_.bind_to_port(options_.host, asked))) {
            throw Error(ErrorCode::Network,
                        fmt::format("cannot listen on {} port {}: {}; choose another --host or --port", options_.host,
                                    asked, errno != 0 ? std::generic_category().message(errno) : "no such address"));
        }
    }

    std::string url() const {
        const bool ipv6 = options_.host.find(':') != std::string::npos;
        return fmt::format("http://{}:{}", ipv6 ? "[" + options_.host + "]" : options_.host, options_.port);
    }

    void run(Service& service) {
        service_ = &service;
        http_.listen_after_bind();
    }

    void drain() {
        std::unique_lock lock(mutex_);
        draining_ = true;
        idle_.wait(lock, [this] { return under_way_ == 0; });
        http_.stop();
    }

private:
    ChatRequest defaults_at(Endpoint endpoint) const {
        ChatRequest request = openai::defaults_for(endpoint);
        for (const auto& [field, value, path] : options_.defaults) set_number(request.options, field, value, path);
        return request;
    }

    void add_routes() {
        http_.set_pre_routing_handler(
            [this](const HttpRequest& request, HttpResponse& response) { return admit(request, response); });
        for (const auto& [path, endpoint] :
             {std::pair{"/v1/chat/completions", Endpoint::Chat}, {"/v1/completions", Endpoint::Completion}}) {
            // The body is read by hand, since httplib would take curl's default content type for a form.
            http_.Post(path, [this, kind = endpoint](const HttpRequest& request, HttpResponse& response,
                                                     const httplib::ContentReader& reader) {
                generate(kind, request, response, reader);
            });
            http_.Get(path, [](const HttpRequest& request, HttpResponse& response) {
                response.set_header("Allow", "POST");
                send_error(response, 405, {ErrorCode::InvalidInput, request.path + " takes POST"});
            });
        }
        http_.Get("/v1/models", [this](const HttpRequest& /*request*/, HttpResponse& response) {
            send(response, {{"object", "list"}, {"data", Json::array({model_json()})}});
        });
        http_.Get("/v1/models/(.+)", [this](const HttpRequest& request, HttpResponse& response) {
            if (request.matches[1] != service_->name())
                throw Error(ErrorCode::NotFound, "the only model here is " + service_->name(), "model");
            send(response, model_json());
        });
        http_.Get("/health", [this](const HttpRequest& /*request*/, HttpResponse& response) {
            const std::scoped_lock lock(mutex_);
            response.status = draining_ ? 503 : 200;
            send(response, {{"status", draining_ ? "draining" : "ok"}});
        });
        http_.Get("/metrics", [this](const HttpRequest& /*request*/, HttpResponse& response) {
            const EngineStats stats = service_->engine().stats();
            const std::scoped_lock lock(mutex_);
            response.set_content(metrics_text(stats, responses_), "text/plain; version=0.0.4; charset=utf-8");
        });
        http_.set_exception_handler(
            [this](const HttpRequest& /*request*/, HttpResponse& response, const std::exception_ptr& thrown) {
                try {
                    std::rethrow_exception(thrown);
                } catch (...) {
                    const Error error = current_error().worded(options_.wording);
                    send_error(response, status_of(error.code()), error);
                }
            });
        http_.set_error_handler([](const HttpRequest& request, HttpResponse& response) {
            if (response.body.empty()) send_error(response, response.status, refusal_for(request, response.status));
        });
        // Bodies and error messages can quote a prompt, so neither is logged.
        http_.set_logger([this](const HttpRequest& request, const HttpResponse& response) {
            if (request.method == "POST")
                log(LogLevel::Info,
                    fmt::format("POST {} {}", dump_compact(request.path.substr(0, 64)), response.status));
            const std::scoped_lock lock(mutex_);
            ++responses_[response.status];
        });
    }

    static Error refusal_for(const HttpRequest& request, int status) {
        if (status == 404)
            return {ErrorCode::NotFound, fmt::format("there is no route {} {}", request.method, request.path)};
        if (status == 413)
            return {ErrorCode::TooLarge, fmt::format("the body is larger than {} MiB", limits::body_bytes >> 20)};
        return {ErrorCode::InvalidInput,
                fmt::format("the HTTP request is not acceptable: {}", httplib::status_message(status))};
    }

    // On loopback, a foreign Host or Origin means that a web page is trying to reach this machine through a browser.
    Handled admit(const HttpRequest& request, HttpResponse& response) const {
        const std::string origin = request.get_header_value("Origin");
        const bool foreign_host = request.has_header("Host") && !is_loopback(request.get_header_value("Host"));
        if (is_loopback(options_.host) &&
            (foreign_host || (request.has_header("Origin") && !is_local_origin(origin)))) {
            send_error(response, 403,
                       {ErrorCode::InvalidInput,
                        fmt::format("the {} header names another site, and this server listens on loopback only",
                                    foreign_host ? "Host" : "Origin")});
            return Handled::Handled;
        }
        if (is_local_origin(origin)) {
            response.set_header("Access-Control-Allow-Origin", origin);
            response.set_header("Vary", "Origin");
            if (request.method == "OPTIONS") {
                response.status = 204;
                response.set_header("Access-Control-Allow-Headers",
                                    request.get_header_value("Access-Control-Request-Headers"));
                return Handled::Handled;
            }
        }
        if (options_.api_key.empty() || request.path == "/health" ||
            bears_key(request.get_header_value("Authorization"), options_.api_key)) {
            return Handled::Unhandled;
        }
        response.set_header("WWW-Authenticate", "Bearer");
        send_error(response, 401,
                   {ErrorCode::InvalidInput, "the API key is missing or wrong; send Authorization: Bearer KEY"});
        return Handled::Handled;
    }

    Json model_json() const {
        return {{"id", service_->name()},
                {"object", "model"},
                {"created", started_},
                {"owned_by", "surefoot"},
                {"max_model_len", service_->engine().context_length()}};
    }

    // Keeps drain() waiting while it lives. Null once draining has begun.
    std::shared_ptr<void> hold() {
        const std::scoped_lock lock(mutex_);
        if (draining_) return nullptr;
        ++under_way_;
        return {this, [](Routes* routes) {
                    const std::scoped_lock inner(routes->mutex_);
                    --routes->under_way_;
                    routes->idle_.notify_all();
                }};
    }

    void generate(Endpoint endpoint, const HttpRequest& request, HttpResponse& response,
                  const httplib::ContentReader& reader) {
        const std::shared_ptr<void> held = hold();
        if (!held) return send_error(response, 503, {ErrorCode::Busy, "the server is shutting down"});
        if (request.is_multipart_form_data()) throw Error(ErrorCode::InvalidInput, "the body must be JSON, not a form");
        std::string body;
        const bool whole = reader(
            [&](const char* data, std::size_t size) { return body.append(data, size).size() <= limits::body_bytes; });
        if (!whole) {
            response.status = response.status == 413 || body.size() > limits::body_bytes ? 413 : 400;
            return;
        }
        const auto exchange = std::make_shared<openai::JsonExchange>(
            openai::start(*service_, endpoint, parse_json(body, "the request body"),
                          {.abandoned = request.is_connection_closed}, defaults_at(endpoint)));
        if (!exchange->stream) return send(response, exchange->response());
        response.set_header("Cache-Control", "no-cache");
        response.set_header("X-Accel-Buffering", "no");
        response.set_chunked_content_provider("text/event-stream",
                                              [this, exchange, held](std::size_t /*offset*/, httplib::DataSink& sink) {
                                                  return stream_events(*exchange, options_.wording, sink);
                                              });
    }

    ServerOptions options_;
    Service* service_ = nullptr;
    std::time_t started_ = std::time(nullptr);
    httplib::Server http_;

    std::mutex mutex_;
    std::condition_variable idle_;
    std::size_t under_way_ = 0;
    bool draining_ = false;
    std::map<int, std::size_t> responses_;
};

Server::Server(ServerOptions options) : routes_(std::make_unique<Routes>(std::move(options))) {}

Server::~Server() = default;

std::string Server::url() const { return routes_->url(); }

void Server::run(Service& service) { routes_->run(service); }

void Server::drain() { routes_->drain(); }

}  // namespace surefoot::server
