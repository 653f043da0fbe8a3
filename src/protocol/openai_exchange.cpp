#include "protocol/openai_exchange.h"

#include <utility>

namespace surefoot::openai {
namespace {

JsonExchange with_writer(const Service& service, Exchange exchange, const GenerationOptions& options,
                         ResponseShape shape) {
    shape.model = service.name();
    shape.logprobs = options.logprobs.has_value();
    shape.may_call = exchange.may_call();
    shape.echoes.resize(exchange.reply().choices().size());
    return {std::move(exchange), ResponseWriter(std::move(shape), service.engine().vocabulary()), options.stream};
}

std::vector<std::string> echoes_of(const CompletionRequest& request, const Vocabulary& vocabulary) {
    std::vector<std::string> echoes;
    for (const auto& prompt : request.prompts) {
        const auto* text = std::get_if<std::string>(&prompt);
        echoes.insert(echoes.end(), request.options.choices,
                      text != nullptr ? *text : vocabulary.decode(std::get<Tokens>(prompt)));
    }
    return echoes;
}

class ChunkWriter final : public ReplyWriter {
public:
    explicit ChunkWriter(ResponseWriter writer) : writer_(std::move(writer)) {}

    std::string events(const ReplyEvents& events, const Reply& reply) override {
        std::string text;
        for (const Json& chunk : writer_.chunks(events, reply)) text += server_sent_event(chunk);
        return text;
    }
    std::string keep_alive() override { return ": keep-alive\n\n"; }
    std::string closing(const Reply& /*reply*/) override { return "data: [DONE]\n\n"; }
    std::string failure(const Error& error, const Reply& reply) override {
        return server_sent_event({{"error", error_json(error)}}) + closing(reply);
    }
    Json whole(const Reply& reply) override { return writer_.whole(reply); }

private:
    ResponseWriter writer_;
};

}  // namespace

WireExchange over_http(JsonExchange started) {
    return {std::move(started.exchange), std::make_unique<ChunkWriter>(std::move(started.writer)), started.stream};
}

std::optional<std::vector<Json>> JsonExchange::next() {
    const std::optional<ReplyEvents> events = exchange.next();
    if (!events) return std::nullopt;
    return stream ? writer.chunks(*events, exchange.reply()) : std::vector<Json>();
}

JsonExchange start(Service& service, Endpoint endpoint, const Json& body, const Hooks& hooks,
                   std::optional<ChatRequest> defaults, UnknownFields* unknown) {
    ChatRequest base = defaults ? std::move(*defaults) : defaults_for(endpoint);
    ResponseOptions wanted;
    if (endpoint == Endpoint::Chat) {
        const ChatRequest request = read_chat(body, std::move(base), wanted, unknown);
        return with_writer(service, service.start(request, hooks), request.options,
                           {.endpoint = endpoint, .wanted = wanted});
    }
    const CompletionRequest request = read_completion(body, std::move(base.options), wanted, unknown);
    Exchange exchange = service.start(request, hooks);  // which refuses unknown tokens, before they are decoded
    ResponseShape shape{.endpoint = endpoint, .wanted = wanted};
    if (wanted.echo) shape.echoes = echoes_of(request, *service.engine().vocabulary());
    return with_writer(service, std::move(exchange), request.options, std::move(shape));
}

}  // namespace surefoot::openai
