#include "constraint/watchdog.h"

#include <pthread.h>

#include <chrono>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace surefoot {
namespace {

constexpr std::chrono::milliseconds tick(20);

struct Watch {
    std::mutex mutex;
    std::vector<Watchdog*> watchdogs;
    bool polling = false;
    bool used = false;  // since the last tick
};

// Never destroyed, since the polling thread may outlive main().
Watch& watch() {
    static auto* const state = new Watch;
    return *state;
}

Watchdog::Time reading_of(clockid_t clock) {
    timespec now{};
    clock_gettime(clock, &now);
    return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

Watchdog::Watchdog(Time timeout, std::function<void()> interrupt)
    : interrupt_(std::move(interrupt)), timeout_(timeout) {
    pthread_getcpuclockid(pthread_self(), &clock_);
    start_ = reading_of(clock_);
    const std::scoped_lock lock(watch().mutex);
    if (!watch().polling) std::thread(poll).detach();
    watch().polling = watch().used = true;
    watch().watchdogs.push_back(this);
}

bool Watchdog::stop() {
    const std::scoped_lock lock(watch().mutex);
    std::erase(watch().watchdogs, this);
    return fired_;
}

Watchdog::Time Watchdog::spent() const { return reading_of(clock_) - start_; }

// Ends when it finds nothing to watch, so that an idle process has no thread that keeps waking.
void Watchdog::poll() {
    for (bool needed = true; needed;) {
        std::this_thread::sleep_for(tick);
        const std::scoped_lock lock(watch().mutex);
        for (Watchdog* watchdog : watch().watchdogs) {
            if (watchdog->spent() >= watchdog->timeout_ && !std::exchange(watchdog->fired_, true))
                watchdog->interrupt_();
        }
        needed = watch().polling = std::exchange(watch().used, false) || !watch().watchdogs.empty();
    }
}

}  // namespace surefoot
