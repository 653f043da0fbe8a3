// The list of models, which OpenAI's and Anthropic's clients ask for at the same address.
#include <array>
#include <ctime>

#include "server/call.h"
#include "server/routes.h"

namespace surefoot::server {
namespace {

bool is_from_anthropic_client(const Call& call) { return call.request().header("anthropic-version").has_value(); }

std::string as_rfc3339(std::time_t time) {
    std::tm parts{};
    std::array<char, 32> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&time, &parts))};
}

Json listed_model(const Call& call, const ModelStatus& model) {
    static const std::time_t started = std::time(nullptr);
    const Json context = model.facts ? Json(model.facts->context_length) : Json();
    Json json = {{"id", model.name},       {"object", "model"},        {"created", started},
                 {"owned_by", "surefoot"}, {"max_model_len", context}, {"loaded", model.loaded}};
    json.update({{"kind", model.facts ? Json(name_of(model.facts->kind)) : Json()},
                 {"reads_images", model.facts && model.facts->reads_images}});
    if (is_from_anthropic_client(call)) {
        json.update({{"type", "model"},
                     {"display_name", model.name},
                     {"lifecycle", "active"},
                     {"created_at", as_rfc3339(started)},
                     {"max_input_tokens", context},
                     {"max_tokens", context}});
    }
    return json;
}

void send_model_list(Call& call) {
    Json data = Json::array();
    for (const ModelStatus& model : call.pool().list()) data.push_back(listed_model(call, model));
    Json list = {{"object", "list"}, {"data", data}};
    if (is_from_anthropic_client(call))
        list.update({{"has_more", false}, {"first_id", data.front()["id"]}, {"last_id", data.back()["id"]}});
    call.send(list);
}

}  // namespace

std::vector<Route> model_routes() {
    return {
        {"GET", "/v1/models", openai_error, send_model_list},
        {"GET", "/v1/models/*", openai_error,
         [](Call& call) { call.send(listed_model(call, call.pool().own_status(call.rest()))); }},
    };
}

}  // namespace surefoot::server
