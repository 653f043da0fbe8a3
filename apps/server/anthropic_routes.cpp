// Anthropic's routes.
#include "protocol/anthropic_request.h"
#include "protocol/anthropic_response.h"
#include "server/call.h"
#include "server/routes.h"

namespace surefoot::server {
namespace {

ChatRequest read_message_request(Call& call, anthropic::ResponseOptions& wanted) {
    return anthropic::read_request(call.body(), call.with_defaults(anthropic::defaults()), wanted, call.unknown());
}

void create_message(Call& call) {
    Service& service = call.service(call.model_name());
    call.reply([&] {
        anthropic::ResponseOptions wanted;
        const ChatRequest request = read_message_request(call, wanted);
        Exchange exchange = service.start(request, call.hooks());
        auto writer = anthropic::message_writer(service.name(), exchange.prompt_length(), std::move(wanted));
        return WireExchange{std::move(exchange), std::move(writer), request.options.stream};
    });
}

// The prompt need not fit, since clients count to learn whether it does.
void count_message_tokens(Call& call) {
    const Service& service = call.service(call.model_name());
    std::size_t tokens = 0;
    call.prepare([&] {
        anthropic::ResponseOptions wanted;
        tokens = service.compiler().compile(read_message_request(call, wanted)).requests.at(0).prompt.size();
    });
    call.send({{"input_tokens", tokens}});
}

}  // namespace

Json anthropic_error(int status, const Error& error) { return anthropic::error_json(status, error); }

std::vector<Route> anthropic_routes() {
    return {
        {"POST", "/v1/messages", anthropic_error, create_message},
        {"POST", "/v1/messages/count_tokens", anthropic_error, count_message_tokens},
    };
}

}  // namespace surefoot::server
