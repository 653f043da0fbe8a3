// Elapsed time, on the steady clock or on one that a test supplies.
#pragma once

#include <chrono>
#include <cstddef>

namespace surefoot {

class TimeSource {
public:
    virtual ~TimeSource() = default;
    // Since any fixed moment. It never goes back.
    virtual double now_ms() const = 0;
};

inline const TimeSource& real_clock() {
    struct Steady final : TimeSource {
        double now_ms() const override {
            return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch())
                .count();
        }
    };
    // Never destroyed, since an engine's thread may outlive main().
    static const TimeSource* const clock = new Steady;
    return *clock;
}

class Stopwatch {
public:
    Stopwatch() : Stopwatch(real_clock()) {}
    // The clock outlives it.
    explicit Stopwatch(const TimeSource& clock) : clock_(&clock), start_ms_(clock.now_ms()) {}

    double ms() const { return clock_->now_ms() - start_ms_; }

private:
    const TimeSource* clock_;
    double start_ms_;
};

inline double per_second(std::size_t count, double ms) { return ms > 0 ? 1000 * static_cast<double>(count) / ms : 0; }

}  // namespace surefoot
