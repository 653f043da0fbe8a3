// Ollama's routes.
#include <string>
#include <utility>
#include <variant>

#include <fmt/core.h>

#include "protocol/ollama_models.h"
#include "protocol/ollama_request.h"
#include "protocol/ollama_response.h"
#include "server/call.h"
#include "server/routes.h"

namespace surefoot::server {
namespace {

// Clients choose features by it, so it is the release of Ollama whose API these routes follow.
constexpr const char* ollama_version = "0.14.0";

void answer_as_ollama(Call& call, ollama::Endpoint endpoint) {
    ollama::ResponseShape shape{.endpoint = endpoint, .model = call.model_name()};
    switch (ollama::purpose_of(endpoint, call.body(), call.unknown())) {
        case ollama::Purpose::Answer: break;
        case ollama::Purpose::Load: call.lease(shape.model); return call.send(ollama::empty_response(shape, "load"));
        case ollama::Purpose::Unload:
            // The pool unloads a model when its room is needed, and the response names keep_alive as ignored.
            call.pool().status(shape.model);
            return call.send(ollama::empty_response(shape, "unload"));
    }
    Service& service = call.service(shape.model);
    shape.load_ms = shape.since_arrival.ms();
    const auto start = [&](const auto& request) {
        if (request.options.logprobs) shape.vocabulary = service.engine().vocabulary();
        return WireExchange{service.start(request, call.hooks()), ollama::line_writer(shape), request.options.stream};
    };
    call.reply([&] {
        return std::visit(
            start, ollama::read_request(endpoint, call.body(), call.with_defaults(ollama::defaults()), call.unknown()));
    });
}

// Front ends ask about every model in the list, so none is loaded for this.
bool is_known_to_think(Call& call, const ModelStatus& model) {
    if (!model.loaded || model.facts->kind != ModelKind::Generation) return false;
    const RequestCompiler& compiler = call.service(model.name).compiler();
    try {
        const ChatRequest trial{.messages = {Message::of(Role::User, "Hi")}, .thinking = {.enabled = true}};
        return compiler.compile(trial).requests.at(0).reasoning.has_value();
    } catch (const Error&) {
        return false;  // a chat says what is wrong with the template
    }
}

void show_as_ollama(Call& call) {
    Fields fields(call.body(), "", call.unknown());
    const std::string older = fields.text("name").value_or("");
    const std::string name = fields.text("model").value_or("");
    fields.refuse_others();
    const ModelStatus model = call.pool().status(name.empty() ? older : name);
    call.send(ollama::model_card(model, is_known_to_think(call, model)));
}

// Some clients compare these very words.
void say_running(Call& call) {
    call.respond({.headers = {{"Content-Type", "text/plain; charset=utf-8"}}, .body = "Ollama is running"});
}

void refuse_store_change(Call& call) {
    const Error error(ErrorCode::Unsupported,
                      fmt::format("{} is not supported, since no request may change the models; use `surefoot pull` "
                                  "or `surefoot models rm` on the server's machine",
                                  call.request().path));
    call.send(ollama::error_json(error), 403);
}

}  // namespace

Json ollama_error(int /*status*/, const Error& error) { return ollama::error_json(error); }

std::vector<Route> ollama_routes() {
    return {
        {"POST", "/api/chat", ollama_error, [](Call& call) { answer_as_ollama(call, ollama::Endpoint::Chat); }},
        {"POST", "/api/generate", ollama_error, [](Call& call) { answer_as_ollama(call, ollama::Endpoint::Generate); }},
        {"GET", "/api/tags", ollama_error, [](Call& call) { call.send(ollama::available_models(call.pool().list())); }},
        {"GET", "/api/ps", ollama_error, [](Call& call) { call.send(ollama::running_models(call.pool().list())); }},
        {"POST", "/api/show", ollama_error, show_as_ollama},
        {"GET", "/api/version", ollama_error, [](Call& call) { call.send({{"version", ollama_version}}); }},
        {"GET", "/", ollama_error, say_running},
        {"POST", "/api/pull", ollama_error, refuse_store_change},
        {"POST", "/api/push", ollama_error, refuse_store_change},
        {"POST", "/api/create", ollama_error, refuse_store_change},
        {"POST", "/api/copy", ollama_error, refuse_store_change},
        {"POST", "/api/blobs/*", ollama_error, refuse_store_change},
        {"DELETE", "/api/delete", ollama_error, refuse_store_change},
    };
}

}  // namespace surefoot::server
