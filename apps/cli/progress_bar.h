// Shows a pull's progress on standard error: one line that redraws itself on a terminal, and a line for each long
// stage in a log.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "hub/hub.h"

namespace surefoot::cli {

class ProgressBar {
public:
    ProgressBar();
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    // Clears the line, so that an answer or an error starts on a clean one.
    ~ProgressBar();

    void show(const PullProgress& progress);

private:
    using Clock = std::chrono::steady_clock;

    std::string figures(const PullProgress& progress, Clock::time_point now) const;

    bool terminal_;
    std::string stage_;
    Clock::time_point stage_start_;
    std::uint64_t done_at_start_ = 0;
    Clock::time_point last_drawn_;
};

}  // namespace surefoot::cli
