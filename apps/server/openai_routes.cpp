// OpenAI's routes, and the one for scoring, which errs as they do.
#include "protocol/openai_exchange.h"
#include "protocol/score.h"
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

void score(Call& call) {
    Service& service = call.service(call.model_name());
    ScoreRequest request;
    call.prepare([&] {
        Fields body(call.body(), "", call.unknown());
        request = read_score_request(body, call.with_defaults({}).options);
    });
    call.send(score_response(service, request,
                             [&call](std::size_t /*done*/, std::size_t /*total*/) { call.require_client(); }));
}

}  // namespace

Json openai_error(int /*status*/, const Error& error) { return {{"error", openai::error_json(error)}}; }

std::vector<Route> openai_routes() {
    return {
        {"POST", "/v1/chat/completions", openai_error, [](Call& call) { complete(call, openai::Endpoint::Chat); }},
        {"POST", "/v1/completions", openai_error, [](Call& call) { complete(call, openai::Endpoint::Completion); }},
        {"POST", "/v1/score", openai_error, score},
    };
}

}  // namespace surefoot::server
