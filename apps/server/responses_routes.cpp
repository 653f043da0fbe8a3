// The routes of OpenAI's Responses API.
#include <memory>

#include "base/text.h"
#include "protocol/openai_request.h"
#include "protocol/responses_request.h"
#include "protocol/responses_writer.h"
#include "server/call.h"
#include "server/routes.h"

namespace surefoot::server {
namespace {

Json responses_error(int status, const Error& error) {
    Json body = openai_error(status, error);
    if (error.param() == "previous_response_id") body["error"]["code"] = "previous_response_not_found";
    return body;
}

void create_response(Call& call, responses::Store& store) {
    Service& service = call.service(call.model_name());
    try {
        call.reply([&] {
            return responses::start(service, call.body(), store,
                                    call.with_defaults(openai::defaults_for(openai::Endpoint::Chat)), call.hooks(),
                                    call.unknown());
        });
    } catch (const Error& error) {
        // Codex compacts only after a stream that fails with this code. Other clients look for the 400.
        const bool codex = contains(lower_case(call.request().header("originator").value_or("")), "codex");
        if (error.code() != ErrorCode::ContextOverflow || !codex) throw;
        call.respond({.headers = {{"Content-Type", "text/event-stream"}},
                      .body = responses::refusal_as_stream(error.worded(call.options().wording))});
    }
}

Error no_such_response() { return {ErrorCode::NotFound, "no response with this id is stored here"}; }

void retrieve_response(Call& call, responses::Store& store) {
    const std::shared_ptr<const responses::Stored> stored = store.find(call.rest());
    if (!stored) throw no_such_response();
    call.respond({.headers = {{"Content-Type", "application/json"}}, .body = stored->response});
}

void delete_response(Call& call, responses::Store& store) {
    if (!store.erase(call.rest())) throw no_such_response();
    call.send({{"id", call.rest()}, {"object", "response"}, {"deleted", true}});
}

}  // namespace

std::vector<Route> responses_routes() {
    const auto store = std::make_shared<responses::Store>();
    return {
        {"POST", "/v1/responses", responses_error, [store](Call& call) { create_response(call, *store); }},
        {"GET", "/v1/responses/*", responses_error, [store](Call& call) { retrieve_response(call, *store); }},
        {"DELETE", "/v1/responses/*", responses_error, [store](Call& call) { delete_response(call, *store); }},
    };
}

}  // namespace surefoot::server
