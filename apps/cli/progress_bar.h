// Shows progress on standard error: one line that redraws itself on a terminal, and in a log a line for each long stage
// of a pull.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "hub/hub.h"

namespace surefoot::cli {

class ProgressBar {
public:
    enum class Unit : std::uint8_t { Bytes, Documents, Percent };

    explicit ProgressBar(Unit unit = Unit::Bytes);
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar() { clear(); }

    void show(const PullProgress& progress);
    // So that an answer or an error starts on a clean line.
    void clear();

private:
    using Clock = std::chrono::steady_clock;

    std::string figures(const PullProgress& progress, Clock::time_point now) const;

    Unit unit_;
    bool terminal_;
    std::string stage_;
    Clock::time_point stage_start_;
    std::uint64_t done_at_start_ = 0;
    Clock::time_point last_drawn_;
};

// Of a task that ends when `done` is `total`. They show nothing unless standard error is a terminal.
void show_progress(const char* action, const std::string& subject, std::uint64_t done, std::uint64_t total);
inline void show_prefill(std::size_t done, std::size_t total) { show_progress("reading the prompt", "", done, total); }
// Takes their bar off the screen, so that a message starts on a clean line. Any thread may call these three.
void clear_progress();

}  // namespace surefoot::cli
