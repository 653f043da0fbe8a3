// Keeps the Timings of one sequence while it runs.
#pragma once

#include <cstddef>
#include <span>

#include "base/stopwatch.h"
#include "engine/sequence.h"
#include "engine/update.h"
#include "speculative/draft.h"

namespace surefoot {

class SequenceTimer {
public:
    explicit SequenceTimer(const TimeSource& clock) : clock_(&clock), elapsed_(clock) {}

    // The time in the queue does not count.
    void start() { elapsed_ = Stopwatch(*clock_); }
    void count_prompt(std::size_t length, std::size_t cached);

    // Runs `work`, and counts its time as overhead.
    template <class Work>
    void as_overhead(Work work) {
        const Stopwatch watch(*clock_);
        work();
        add_overhead(watch.ms());
    }
    void add_overhead(double ms) { timings_.overhead_ms += ms; }
    double overhead_ms() const { return timings_.overhead_ms; }
    // Moves time that was counted as overhead to the draft model.
    void attribute_to_draft_model(double ms);

    // A pass over `batch` tokens that gave this sequence logits, and verified a draft with these origins.
    void count_step(std::span<const DraftNode> drafted, std::size_t batch, double pass_ms);
    bool is_past_prefill() const { return timings_.steps > 0; }

    Timings total(const Sequence& sequence) const;

private:
    const TimeSource* clock_;
    Stopwatch elapsed_;
    Timings timings_;
};

}  // namespace surefoot
