#include "service/service.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace surefoot {
namespace {

// The engine knows only of a prompt, and not which field it was made from.
template <class Start>
Exchange overflowing_at(const char* path, Start start) {
    try {
        return start();
    } catch (const Error& error) {
        if (error.code() != ErrorCode::ContextOverflow) throw;
        throw Error(error.code(), error.message(), path, error.overflow());
    }
}

}  // namespace

Service::Service(std::unique_ptr<Engine> engine, std::string name, const TemplateSources& templates, std::string system,
                 Attachments attachments)
    : engine_(std::move(engine)),
      name_(std::move(name)),
      system_(std::move(system)),
      compiler_(engine_->vocabulary(), templates, engine_->context_length(), std::move(attachments)) {}

CompiledRequest Service::compile(const ChatRequest& request) const {
    if (system_.empty() || request.messages.empty() ||
        std::ranges::count(request.messages, Role::System, &Message::role) > 0)
        return compiler_.compile(request);
    ChatRequest introduced = request;
    introduced.messages.insert(introduced.messages.begin(), Message::of(Role::System, system_));
    return compiler_.compile(introduced);
}

Exchange Service::start(const ChatRequest& request, const Hooks& hooks) {
    return overflowing_at("messages", [&] { return Exchange(*engine_, compile(request), hooks); });
}

Exchange Service::start(const CompletionRequest& request, const Hooks& hooks) {
    return overflowing_at("prompt", [&] { return Exchange(*engine_, compiler_.compile(request), hooks); });
}

std::size_t Service::prompt_length(const ChatRequest& request) const {
    try {
        return compile(request).requests.at(0).prompt.size();
    } catch (const Error& error) {
        if (error.code() != ErrorCode::ContextOverflow) throw;
        return std::numeric_limits<std::size_t>::max();
    }
}

}  // namespace surefoot
