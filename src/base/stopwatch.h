// Elapsed time on the steady clock.
#pragma once

#include <chrono>
#include <cstddef>

namespace surefoot {

class Stopwatch {
public:
    double ms() const { return std::chrono::duration<double, std::milli>(Clock::now() - start_).count(); }

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point start_ = Clock::now();
};

inline double per_second(std::size_t count, double ms) { return ms > 0 ? 1000 * static_cast<double>(count) / ms : 0; }

}  // namespace surefoot
