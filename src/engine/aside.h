// Keeps one request's slow constraint from holding the step that all share.
//
// Its masks, and the validator's verdict, are computed on a thread of low priority while the others go on. Time decides
// only where that work is done: the outcome is the same.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <future>

namespace surefoot {

class Aside {
public:
    // Starts work that has the sequence to itself until collect(). Throws if no thread can be started.
    void start(std::function<void()> work);
    bool is_busy() const { return work_.valid(); }
    bool has_ended_by(std::chrono::steady_clock::time_point deadline) const;
    void wait() const;
    // Passes on what the work threw.
    void collect() { work_.get(); }

    // A slow sequence has its masks computed aside, and gets no drafts. `overhead_ms` is all the time that its masks
    // and drafts have taken in steps.
    bool is_slow(double overhead_ms) const;
    // For good, once a mask had to be interrupted.
    void mark_slow() { interrupted_ = true; }
    // Forgives overhead after a pass that `sharers` sequences took part in: half its time, between them.
    void count_pass(double overhead_ms, double pass_ms, std::size_t sharers);
    // Alone, a sequence holds up nobody.
    void forgive(double overhead_ms) { forgiven_ms_ = overhead_ms; }

private:
    std::future<void> work_;
    double forgiven_ms_ = 0;
    bool interrupted_ = false;
};

}  // namespace surefoot
