// How handles are used and freed, given that a callback may free any of them, even the one whose call it is inside.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "capi/call.h"

namespace surefoot::capi {

class Handle {
public:
    Handle() = default;
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    virtual ~Handle() = default;

    // Throws SUREFOOT_WRONG_ORDER if a call is under way.
    void enter(std::string_view name);
    void leave() noexcept;

    // The body of a free function. It takes null, and does nothing in a child of fork(). A handle whose call is under
    // way is destroyed when that ends. Inside a callback that may not wait, it is destroyed on another thread.
    static void release(Handle* handle) noexcept;

private:
    enum class State : std::uint8_t { Idle, InUse, Released };

    void destroy() noexcept;

    std::atomic<State> state_ = State::Idle;
};

// One call on a handle that serves one at a time. It refuses null.
template <class Kind>
class Use {
public:
    Use(Kind* handle, std::string_view name) : handle_(required(handle, name)) { handle_.enter(name); }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() { handle_.leave(); }

    Kind& operator*() const { return handle_; }
    Kind* operator->() const { return &handle_; }

private:
    Kind& handle_;
};

}  // namespace surefoot::capi
