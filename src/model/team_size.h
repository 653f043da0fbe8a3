// How many threads a pass should use now. They wait for each other several times in each layer, so one that has to
// share its core holds up all of them, and a smaller team is faster.
#pragma once

#include <functional>
#include <limits>

#include "base/stopwatch.h"

namespace surefoot {

class TeamSize {
public:
    // `run_delay_ms` tells how long the team's threads together have waited for a core since it was last called.
    TeamSize(const TimeSource& clock, std::function<double()> run_delay_ms);

    // For the next pass: from 1 to `limit`. The team sheds a thread for each core that it lacks. Nothing tells it when
    // one is free again, so it tries to grow, less often each time that fails.
    int choose(int limit);

private:
    static constexpr double least_patience_ms = 500;

    const TimeSource* clock_;
    std::function<double()> run_delay_ms_;
    int cap_ = std::numeric_limits<int>::max();
    double window_start_ms_;
    double next_try_ms_ = 0;
    double patience_ms_ = least_patience_ms;
    bool trying_ = false;  // the team grew when this window began
};

}  // namespace surefoot
