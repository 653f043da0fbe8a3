// Interrupts a call that does not come back. llguidance's own limits miss a grammar that dictates text for ever.
#pragma once

#include <chrono>
#include <functional>

namespace surefoot {

// Watches the scope that it lives in. It counts its own wake-ups and not the clock, so a process that was suspended is
// not taken for a stuck one.
class Watchdog {
public:
    // `interrupt` is called from another thread within the last tenth of a second before the timeout, and never once
    // this object is gone.
    Watchdog(std::chrono::milliseconds timeout, std::function<void()> interrupt);
    Watchdog(const Watchdog&) = delete;
    Watchdog& operator=(const Watchdog&) = delete;
    ~Watchdog();

    bool has_fired() const;

private:
    static void poll();

    std::function<void()> interrupt_;
    long ticks_left_;
};

}  // namespace surefoot
