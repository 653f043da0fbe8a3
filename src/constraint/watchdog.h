// Interrupts a call that takes too long for the thread that it is on. It only ever moves work to another time or
// thread, and so decides no outcome.
#pragma once

#include <chrono>
#include <ctime>
#include <functional>

namespace surefoot {

// Watches the thread that made it. It counts that thread's CPU time, so a busy machine does not set it off.
class Watchdog {
public:
    using Time = std::chrono::nanoseconds;

    // `interrupt` is called from another thread, up to 20 ms after the timeout, and never after stop().
    Watchdog(Time timeout, std::function<void()> interrupt);
    Watchdog(const Watchdog&) = delete;
    Watchdog& operator=(const Watchdog&) = delete;
    ~Watchdog() { stop(); }

    // Returns whether it has interrupted.
    bool stop();
    Time spent() const;

private:
    static void poll();

    std::function<void()> interrupt_;
    clockid_t clock_{};
    Time start_{};
    Time timeout_;
    bool fired_ = false;
};

}  // namespace surefoot
