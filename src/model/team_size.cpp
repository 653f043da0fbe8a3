#include "model/team_size.h"

#include <algorithm>
#include <utility>

namespace surefoot {
namespace {

// Long beside the scheduler's time slices, and beside the wake-up of a client that reads a stream.
constexpr double window_ms = 100;
// A thread that shares a core with an equal waits half of the time. One beside a thread of low priority keeps its
// place.
constexpr double tolerated_cores = 0.35;
constexpr double most_patience_ms = 4000;

}  // namespace

TeamSize::TeamSize(const TimeSource& clock, std::function<double()> run_delay_ms)
    : clock_(&clock), run_delay_ms_(std::move(run_delay_ms)), window_start_ms_(clock.now_ms()) {
    run_delay_ms_();
}

int TeamSize::choose(int limit) {
    const int size = std::min(cap_, limit);
    const double now_ms = clock_->now_ms();
    if (limit == 1 || now_ms - window_start_ms_ < window_ms) return size;

    const double waiting_threads = run_delay_ms_() / (now_ms - std::exchange(window_start_ms_, now_ms));
    const int lacking = static_cast<int>(std::min<double>(waiting_threads + 1 - tolerated_cores, size - 1));
    const bool tried = std::exchange(trying_, false);
    if (lacking > 0) {
        cap_ = size - lacking;
        if (tried) patience_ms_ = std::min(2 * patience_ms_, most_patience_ms);
        next_try_ms_ = now_ms + patience_ms_;
        return cap_;
    }
    if (tried) patience_ms_ = least_patience_ms;
    if (size == limit || now_ms < next_try_ms_) return size;
    trying_ = true;
    return cap_ = std::min(2 * size, limit);
}

}  // namespace surefoot
