#include "server/preparation.h"

#include <algorithm>
#include <future>
#include <system_error>

#include "base/error.h"
#include "base/os/os.h"

namespace surefoot::server {
namespace {

// A thread this much nicer gets a quarter of a core that a compute thread also wants.
constexpr int niceness = 5;

}  // namespace

Preparation::Preparation(std::ptrdiff_t cores)
    : ordinary_(std::max<std::ptrdiff_t>(2, cores / 2)), large_(std::max<std::ptrdiff_t>(1, cores / 4)) {}

void Preparation::run(std::size_t request_bytes, const std::function<void()>& work) {
    const std::lock_guard place(request_bytes < large_bytes ? ordinary_ : large_);
    std::future<void> done;
    try {
        // A thread cannot take its priority back, and passes it on to those that it starts, such as a new model's.
        done = std::async(std::launch::async, [&] {
            os::lower_thread_priority(niceness);
            work();
        });
    } catch (const std::system_error&) {
        throw Error(ErrorCode::Busy, current_error().message());
    }
    done.get();
}

void Preparation::Lane::lock() {
    std::unique_lock lock(mutex_);
    const std::ptrdiff_t number = arrivals_++;
    turn_.wait(lock, [&] { return number < places_; });
}

void Preparation::Lane::unlock() {
    const std::scoped_lock lock(mutex_);
    ++places_;
    turn_.notify_all();
}

}  // namespace surefoot::server
