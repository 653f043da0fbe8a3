// {"route", "template"?, "body"}: a request in one of the wire formats, from its JSON to the bytes of its response.
#include <map>
#include <variant>

#include "base/fields.h"
#include "base/utf8.h"
#include "fuzz/targets.h"
#include "fuzz/templates.h"
#include "protocol/anthropic_response.h"
#include "protocol/ollama_response.h"
#include "protocol/openai_exchange.h"
#include "protocol/responses_request.h"
#include "support/scripted_decoder.h"

namespace surefoot::fuzz {
namespace {

Service& service_with(const std::string& name) {
    static std::map<std::string, std::unique_ptr<Service>> services;
    if (const auto found = services.find(name); found != services.end()) return *found->second;
    const TemplateSources source{template_named(name)};
    auto decoder = std::make_unique<testing::ScriptedDecoder>(marker_vocabulary(), testing::noise(1));
    auto engine = std::make_unique<Engine>(std::move(decoder), EngineOptions{.parallel = 2});
    return *(services[name] = std::make_unique<Service>(std::move(engine), "noise", source));
}

WireExchange start_message(Service& service, const Json& body, UnknownFields* unknown) {
    anthropic::ResponseOptions wanted;
    const ChatRequest request = anthropic::read_request(body, anthropic::defaults(), wanted, unknown);
    return {service.start(request), anthropic::message_writer("noise", 1, wanted), request.options.stream};
}

WireExchange start_lines(Service& service, ollama::Endpoint endpoint, const Json& body, UnknownFields* unknown) {
    const auto start = [&](const auto& request) {
        ollama::ResponseShape shape{.endpoint = endpoint};
        if (request.options.logprobs) shape.vocabulary = service.engine().vocabulary();
        return WireExchange{service.start(request), ollama::line_writer(shape), request.options.stream};
    };
    return std::visit(start, ollama::read_request(endpoint, body, ollama::defaults(), unknown));
}

WireExchange start_at(const std::string& route, Service& service, const Json& body) {
    using openai::Endpoint;
    static responses::Store store;
    UnknownFields unknown;
    if (route == "responses") return responses::start(service, body, store, {}, {}, &unknown);
    if (route == "messages") return start_message(service, body, &unknown);
    if (route == "api/chat") return start_lines(service, ollama::Endpoint::Chat, body, &unknown);
    if (route == "api/generate") return start_lines(service, ollama::Endpoint::Generate, body, &unknown);
    if (route == "chat") return openai::over_http(openai::start(service, Endpoint::Chat, body));
    if (route == "completions") return openai::over_http(openai::start(service, Endpoint::Completion, body));
    throw Error(ErrorCode::NotFound, "there is no such route");
}

}  // namespace

void request(std::string_view input) {
    constexpr int most_updates = 16;
    const Json given = parse_json(input, "the input");
    Fields fields(given, "");
    auto [exchange, writer, stream] = start_at(
        fields.required_text("route"), service_with(fields.text("template").value_or("")), given.value("body", Json()));

    std::string bytes = stream ? writer->opening() + writer->keep_alive() : "";
    try {
        for (int updates = 0; const std::optional<ReplyEvents> events = exchange.next(); ++updates) {
            if (stream) bytes += writer->events(*events, exchange.reply());
            if (updates == most_updates) exchange.cancel();
        }
        require(exchange.reply().finished(), "every choice finishes");
        bytes += stream ? writer->closing(exchange.reply()) : dump_compact(writer->whole(exchange.reply()));
    } catch (const Error& error) {
        if (stream) writer->failure(error, exchange.reply());
        throw;
    }
    require(valid_utf8_prefix(bytes) == bytes.size(), "a response is UTF-8", bytes);
}

}  // namespace surefoot::fuzz
