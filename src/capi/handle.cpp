#include "capi/handle.h"

#include <thread>

#include <fmt/core.h>

namespace surefoot::capi {

void Handle::enter(std::string_view name) {
    if (State idle = State::Idle; !state_.compare_exchange_strong(idle, State::InUse)) {
        throw Failure(SUREFOOT_WRONG_ORDER,
                      fmt::format("another call on this {} is under way, and it serves one at a time", name));
    }
}

void Handle::leave() noexcept {
    if (state_.exchange(State::Idle) == State::Released) destroy();
}

void Handle::release(Handle* handle) noexcept {
    if (handle == nullptr || in_forked_child()) return;
    if (handle->state_.exchange(State::Released) == State::Idle) handle->destroy();
}

// Unloading a model joins its thread and writes to the log, and a callback may be on that thread or inside the log.
void Handle::destroy() noexcept {
    if (InCallback::current() == InCallback::Kind::None) {
        delete this;
        return;
    }
    try {
        std::thread([this] { delete this; }).detach();
    } catch (const std::exception&) {
        // Without a thread, a leak is the lesser harm.
    }
}

}  // namespace surefoot::capi
