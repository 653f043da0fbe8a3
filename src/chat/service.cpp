#include "chat/service.h"

#include <limits>

#include "base/json.h"

namespace surefoot {

void Exchange::wait() {
    while (const std::optional<Update> update = ticket.next()) reply.add(*update);
}

Service::Service(std::unique_ptr<Engine> engine, std::string name, const TemplateSources& templates)
    : engine_(std::move(engine)),
      name_(std::move(name)),
      parser_(engine_->vocabulary(), templates, engine_->context_length()) {}

Exchange Service::start(Endpoint endpoint, const Json& body, const Hooks& hooks) {
    try {
        Query query = parser_.parse(endpoint, body);
        const std::size_t prompt_length = query.requests.at(0).prompt.size();
        return {engine_->submit(std::move(query.requests), hooks),
                Reply(std::move(query.shape), name_, engine_->vocabulary()), prompt_length};
    } catch (const Error& error) {
        if (error.code() != ErrorCode::ContextOverflow) throw;
        throw Error(error.code(), error.what(), endpoint == Endpoint::Chat ? "messages" : "prompt");
    }
}

std::size_t Service::prompt_length(const Json& body) const {
    try {
        return parser_.parse(Endpoint::Chat, body).requests.at(0).prompt.size();
    } catch (const Error& error) {
        if (error.code() != ErrorCode::ContextOverflow) throw;
        return std::numeric_limits<std::size_t>::max();
    }
}

}  // namespace surefoot
