// OpenAI's routes.
#include <ctime>

#include "protocol/openai_exchange.h"
#include "server/call.h"
#include "server/routes.h"

namespace surefoot::server {
namespace {

void complete(Call& call, openai::Endpoint endpoint) {
    Service& service = call.service(call.model_name());
    call.reply([&] {
        return openai::over_http(openai::start(service, endpoint, call.body(), call.hooks(),
                                               call.with_defaults(openai::defaults_for(endpoint))));
    });
}

Json model_json(const Service& service) {
    static const std::time_t started = std::time(nullptr);
    return {{"id", service.name()},
            {"object", "model"},
            {"created", started},
            {"owned_by", "surefoot"},
            {"max_model_len", service.engine().context_length()}};
}

void list_models(Call& call) { call.send({{"object", "list"}, {"data", Json::array({model_json(call.service(""))})}}); }

void show_model(Call& call) {
    const Service& service = call.service("");
    if (call.rest() != service.name())
        throw Error(ErrorCode::NotFound, "the only model here is " + service.name(), "model");
    call.send(model_json(service));
}

}  // namespace

Json openai_error(int /*status*/, const Error& error) { return {{"error", openai::error_json(error)}}; }

std::vector<Route> openai_routes() {
    return {
        {"POST", "/v1/chat/completions", openai_error, [](Call& call) { complete(call, openai::Endpoint::Chat); }},
        {"POST", "/v1/completions", openai_error, [](Call& call) { complete(call, openai::Endpoint::Completion); }},
        {"GET", "/v1/models", openai_error, list_models},
        {"GET", "/v1/models/*", openai_error, show_model},
    };
}

}  // namespace surefoot::server
