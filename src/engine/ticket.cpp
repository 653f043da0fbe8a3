#include "engine/ticket.h"

#include <utility>

namespace surefoot {

void Mailbox::put(Update update) {
    const std::scoped_lock lock(mutex_);
    open_ -= update.is_last() ? 1 : 0;
    updates_.push_back(std::move(update));
    // Copies of an exception share its text through a count that ThreadSanitizer cannot see, so the reader gets its
    // own.
    if (std::optional<Error>& error = updates_.back().error)
        error = Error(error->code(), error->message(), error->param(), error->overflow());
    filled_.notify_one();
}

std::optional<Update> Mailbox::take() {
    std::unique_lock lock(mutex_);
    filled_.wait(lock, [this] { return !updates_.empty() || open_ == 0; });
    if (updates_.empty()) return std::nullopt;
    Update update = std::move(updates_.front());
    updates_.pop_front();
    return update;
}

bool Mailbox::wait_until(std::chrono::steady_clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    return filled_.wait_until(lock, deadline, [this] { return !updates_.empty() || open_ == 0; });
}

void Mailbox::cancel() {
    const std::scoped_lock lock(mutex_);
    cancelled_ = true;
    abandoned_ = nullptr;
}

bool Mailbox::cancelled() {
    const std::scoped_lock lock(mutex_);
    cancelled_ = cancelled_ || (abandoned_ && abandoned_());
    return cancelled_;
}

}  // namespace surefoot
