// OpenAI's routes.
#include "protocol/openai_exchange.h"
#include "server/call.h"
#include "server/routes.h"

namespace surefoot::server {
namespace {

void complete(Call& call, openai::Endpoint endpoint) {
    Service& service = call.service(call.model_name());
    call.reply([&] {
        return openai::over_http(openai::start(service, endpoint, call.body(), call.hooks(),
                                               call.with_defaults(openai::defaults_for(endpoint)), call.unknown()));
    });
}

}  // namespace

Json openai_error(int /*status*/, const Error& error) { return {{"error", openai::error_json(error)}}; }

std::vector<Route> openai_routes() {
    return {
        {"POST", "/v1/chat/completions", openai_error, [](Call& call) { complete(call, openai::Endpoint::Chat); }},
        {"POST", "/v1/completions", openai_error, [](Call& call) { complete(call, openai::Endpoint::Completion); }},
    };
}

}  // namespace surefoot::server
