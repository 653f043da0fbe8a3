// Lets several models share the cores. A pass keeps every core busy and its threads spin while they wait for each
// other, so two passes at once take many times as long as one after the other.
#pragma once

#include <functional>
#include <memory>

#include "base/stopwatch.h"

namespace surefoot {

// While any copy of the result lives, the steps below run one at a time on one thread, and so on one OpenMP team. The
// next turn goes to the caller that has had the least time, so a small model is not held to the pace of a large one.
// Otherwise they are plain calls.
std::shared_ptr<void> share_cores(const TimeSource& clock = real_clock());

// Runs `step` until it returns false, and throws what it throws. A time that is measured within a step holds no wait.
void take_turns(const std::function<bool()>& step);

// The same for a single step.
void take_turn(const std::function<void()>& step);

}  // namespace surefoot
