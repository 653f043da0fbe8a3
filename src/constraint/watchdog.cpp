#include "constraint/watchdog.h"

#include <chrono>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace surefoot {
namespace {

constexpr std::chrono::milliseconds tick(100);

struct Watch {
    std::mutex mutex;
    std::vector<Watchdog*> watchdogs;
    bool polling = false;
};

// Never destroyed, since the polling thread may outlive main().
Watch& watch() {
    static auto* const state = new Watch;
    return *state;
}

}  // namespace

Watchdog::Watchdog(std::chrono::milliseconds timeout, std::function<void()> interrupt)
    : interrupt_(std::move(interrupt)), ticks_left_(timeout / tick) {
    const std::scoped_lock lock(watch().mutex);
    if (!watch().polling) std::thread(poll).detach();
    watch().polling = true;
    watch().watchdogs.push_back(this);
}

Watchdog::~Watchdog() {
    const std::scoped_lock lock(watch().mutex);
    std::erase(watch().watchdogs, this);
}

bool Watchdog::has_fired() const {
    const std::scoped_lock lock(watch().mutex);
    return ticks_left_ <= 0;
}

// Ends when it finds nothing to watch, so that an idle process has no thread that keeps waking.
void Watchdog::poll() {
    for (bool needed = true; needed;) {
        std::this_thread::sleep_for(tick);
        const std::scoped_lock lock(watch().mutex);
        for (Watchdog* watchdog : watch().watchdogs) {
            if (--watchdog->ticks_left_ == 0) watchdog->interrupt_();
        }
        needed = watch().polling = !watch().watchdogs.empty();
    }
}

}  // namespace surefoot
