#include "server/call.h"

#include <algorithm>
#include <chrono>
#include <memory>

#include "base/log.h"
#include "base/text.h"

namespace surefoot::server {
namespace {

// A client need not see where this machine keeps its models. The log has the whole message.
std::string without_folders(std::string_view message) {
    std::string shown;
    for (const std::string_view word : split(message, ' '))
        shown.append(word.starts_with('/') ? word.substr(word.rfind('/') + 1) : word).push_back(' ');
    return std::string(trim(shown));
}

}  // namespace

HttpResponse json_response(const Json& body, int status) {
    return {status, {{"Content-Type", "application/json"}}, dump_compact(body)};
}

Call::Call(Site& site, HttpRequest& request, std::string rest, Responder& responder,
           std::function<void(HttpResponse&, const UnknownFields&)> finish)
    : site_(site),
      request_(request),
      body_bytes_(request.body.size()),
      rest_(std::move(rest)),
      responder_(responder),
      finish_(std::move(finish)),
      unknown_{.strict = site.options.strict_fields} {}

const Json& Call::body() {
    if (body_) return *body_;
    // Any other content type is let through, since curl calls whatever it sends a form.
    if (request_.header("Content-Type").value_or("").starts_with("multipart/"))
        throw Error(ErrorCode::InvalidInput, "the body must be JSON, not a form");
    if (request_.header("Content-Encoding").value_or("identity") != "identity")
        throw Error(ErrorCode::Unsupported, "Content-Encoding is not supported; send the body uncompressed");
    Json parsed;
    const auto parse = [&] { parsed = parse_json(std::exchange(request_.body, {}), "the request body"); };
    if (body_bytes_ < Preparation::large_bytes) {
        parse();
    } else {
        prepare(parse);
    }
    return body_.emplace(std::move(parsed));
}

std::string Call::model_name() {
    const auto name = body().find("model");
    return name != body().end() && name->is_string() ? name->get<std::string>() : "";
}

const Pool::Lease& Call::lease(std::string_view name) {
    if (lease_ && lease_->name() == pool().status(name).name) return *lease_;
    // Either wait could be for a request that waits for this one.
    if (lease_ || preparing_) throw Error(ErrorCode::Internal, "a route asked for a model too late");
    try {
        return lease_.emplace(site_.pool->acquire(name, hooks().abandoned));
    } catch (const Error& error) {
        if (error.param() == "model" || error.code() == ErrorCode::Busy) throw;
        log(LogLevel::Warning, error.message());
        throw Error(error.code(), without_folders(error.worded(options().wording).what()), "model");
    }
}

void Call::require_kind(std::string_view name, ModelKind kind) const {
    const ModelStatus model = pool().status(name);
    if (model.facts && model.facts->kind != kind)
        throw Error(ErrorCode::Unsupported, model.name + " is " + wrong_kind(model.facts->kind, kind), "model");
}

Service& Call::service(std::string_view name) {
    require_kind(name, ModelKind::Generation);
    return lease(name).service();
}

Embedder& Call::embedder(std::string_view name, ModelKind kind) {
    require_kind(name, kind);
    const Pool::Lease& held = lease(name);
    if (held.model().embedder) return *held.model().embedder;
    throw Error(ErrorCode::Unsupported, held.name() + " is " + wrong_kind(ModelKind::Generation, kind), "model");
}

ChatRequest Call::with_defaults(ChatRequest request) {
    const Service* model = lease_ ? lease_->model().service.get() : nullptr;
    if (model != nullptr && model_name() != lease_->name() &&
        std::ranges::count(model->compiler().attachments().adapters, model_name()) > 0)
        request.options.adapter = model_name();
    if (lease_ && site_.defaults.contains(lease_->name()))
        apply_defaults(site_.defaults.at(lease_->name()), request.options);
    return request;
}

Hooks Call::hooks() const {
    return {.abandoned = [responder = &responder_] { return responder->closed(); }};
}

void Call::require_client() const {
    if (responder_.closed()) throw Error(ErrorCode::Io, "the client has left");
}

void Call::prepare(const std::function<void()>& work) {
    if (preparing_) return work();
    preparing_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> reset(&preparing_, [](bool* flag) { *flag = false; });
    site_.preparation.run(body_bytes_, [&] {
        require_client();
        work();
    });
}

void Call::reply(const std::function<WireExchange()>& start) {
    std::unique_ptr<WireExchange> started;
    prepare([&] {
        started = std::make_unique<WireExchange>(start());
        body_ = Json();
    });
    if (started->stream) return stream(started->exchange, *started->writer);
    send(started->writer->whole(started->exchange.wait()));
}

void Call::stream(Exchange& exchange, ReplyWriter& writer) {
    HttpResponse head{.headers = {{"Content-Type", std::string(writer.stream_type())},
                                  {"Cache-Control", "no-cache"},
                                  {"X-Accel-Buffering", "no"}}};
    finish_(head, unknown_);
    responder_.begin(std::move(head));
    const auto next_due = [this] { return std::chrono::steady_clock::now() + options().keep_alive; };
    try {
        responder_.write(writer.opening());
        for (auto due = next_due(); !responder_.closed();) {
            std::string text;
            if (exchange.wait_until(due)) {
                const std::optional<ReplyEvents> events = exchange.next();
                if (!events) break;
                text = writer.events(*events, exchange.reply());
            }
            // An answer that is held back for the validator has steps, and still nothing to show.
            if (text.empty() && std::chrono::steady_clock::now() < due) continue;
            responder_.write(text.empty() ? writer.keep_alive() : text);
            due = next_due();
        }
        if (!responder_.closed()) responder_.write(writer.closing(exchange.reply()));
    } catch (...) {
        responder_.write(writer.failure(current_error().worded(options().wording), exchange.reply()));
    }
    responder_.end();
}

void Call::send(const Json& body, int status) { respond(json_response(body, status)); }

void Call::respond(HttpResponse response) {
    finish_(response, unknown_);
    responder_.send(std::move(response));
}

}  // namespace surefoot::server
