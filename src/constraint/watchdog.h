// Interrupts a call that does not come back. llguidance's own limits miss a grammar that dictates text for ever.
#pragma once

#include <functional>

namespace surefoot {

// Watches the scope that it lives in. It counts its own wake-ups and not the clock, so a process that was suspended is
// not taken for a stuck one.
class Watchdog {
public:
    // `interrupt` is called from another thread after about three seconds, and never once this object is gone.
    explicit Watchdog(std::function<void()> interrupt);
    Watchdog(const Watchdog&) = delete;
    Watchdog& operator=(const Watchdog&) = delete;
    ~Watchdog();

    bool has_fired() const;

private:
    static void poll();

    std::function<void()> interrupt_;
    int ticks_ = 0;
};

}  // namespace surefoot
