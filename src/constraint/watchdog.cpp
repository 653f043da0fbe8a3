#include "constraint/watchdog.h"

#include <chrono>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace surefoot {
namespace {

constexpr std::chrono::milliseconds tick(250);
constexpr int patience = 12;  // ticks

struct Watch {
    std::mutex mutex;
    std::vector<Watchdog*> dogs;
    bool patrolled = false;
};

// Never destroyed, since the patrol may outlive main().
Watch& watch() {
    static auto* const state = new Watch;
    return *state;
}

}  // namespace

Watchdog::Watchdog(std::function<void()> interrupt) : interrupt_(std::move(interrupt)) {
    const std::scoped_lock lock(watch().mutex);
    if (!watch().patrolled) std::thread(patrol).detach();
    watch().patrolled = true;
    watch().dogs.push_back(this);
}

Watchdog::~Watchdog() {
    const std::scoped_lock lock(watch().mutex);
    std::erase(watch().dogs, this);
}

bool Watchdog::has_fired() const {
    const std::scoped_lock lock(watch().mutex);
    return ticks_ >= patience;
}

// Ends when it finds nothing to watch, so that an idle process has no thread that keeps waking.
void Watchdog::patrol() {
    for (bool needed = true; needed;) {
        std::this_thread::sleep_for(tick);
        const std::scoped_lock lock(watch().mutex);
        for (Watchdog* dog : watch().dogs) {
            if (++dog->ticks_ == patience) dog->interrupt_();
        }
        needed = watch().patrolled = !watch().dogs.empty();
    }
}

}  // namespace surefoot
