// The caller's end of submitted requests. Use it from one thread at a time; cancel() is safe from any.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "engine/update.h"

namespace surefoot {

// Carries updates from the engine's thread, and cancellation to it.
class Mailbox {
public:
    Mailbox(std::size_t requests, std::function<bool()> abandoned)
        : open_(requests), abandoned_(std::move(abandoned)) {}

    void put(Update update);
    std::optional<Update> take();
    bool wait_until(std::chrono::steady_clock::time_point deadline);
    void cancel();
    bool cancelled();

    std::atomic<std::size_t> computed = 0;  // tokens, of the first request

private:
    std::mutex mutex_;
    std::condition_variable filled_;
    std::deque<Update> updates_;
    std::size_t open_;  // requests whose last update has not been put
    bool cancelled_ = false;
    std::function<bool()> abandoned_;
};

class Ticket {
public:
    explicit Ticket(std::shared_ptr<Mailbox> mailbox) : mailbox_(std::move(mailbox)) {}
    Ticket(Ticket&&) = default;
    Ticket& operator=(Ticket&&) = delete;
    // Cancels what still runs. From then on the engine does not call Hooks::abandoned.
    ~Ticket() { cancel(); }

    // Waits for the next update. Nothing, once each request has had its last.
    std::optional<Update> next() { return mailbox_->take(); }
    // Waits until next() would not have to. False if the deadline comes first.
    bool wait_until(std::chrono::steady_clock::time_point deadline) { return mailbox_->wait_until(deadline); }

    // How many of the first request's tokens are in the cache by now.
    std::size_t computed() const { return mailbox_->computed; }

    // Takes effect before the next step. Each request still gets its last update.
    void cancel() {
        if (mailbox_) mailbox_->cancel();
    }

private:
    std::shared_ptr<Mailbox> mailbox_;
};

}  // namespace surefoot
