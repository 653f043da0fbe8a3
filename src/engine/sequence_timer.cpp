#include "engine/sequence_timer.h"

namespace surefoot {

void SequenceTimer::count_prompt(std::size_t length, std::size_t cached) {
    timings_.cache_n = cached;
    timings_.prompt_n = length - cached;
}

void SequenceTimer::attribute_to_draft_model(double ms) {
    timings_.overhead_ms -= ms;
    timings_.draft_model_ms += ms;
}

void SequenceTimer::count_step(std::span<const DraftNode> drafted, std::size_t batch, double pass_ms) {
    if (timings_.steps++ == 0) {
        // The first draft is verified with the end of the prompt, but its time belongs to the answer.
        const double draft_share = static_cast<double>(drafted.size()) / static_cast<double>(batch);
        timings_.prompt_ms = elapsed_.ms() - pass_ms * draft_share - timings_.overhead_ms - timings_.draft_model_ms;
    }
    for (const DraftNode& node : drafted) timings_.draft_n += node.origin != Origin::Forced ? 1 : 0;
}

Timings SequenceTimer::total(const Sequence& sequence) const {
    Timings timings = timings_;
    timings.predicted_n = sequence.generated().size();
    timings.predicted_ms = is_past_prefill() ? elapsed_.ms() - timings.prompt_ms : 0;
    timings.retries = sequence.retries();
    for (const Generated& token : sequence.generated()) {
        timings.forced_n += token.origin == Origin::Forced ? 1 : 0;
        timings.draft_n_accepted += token.origin != Origin::Forced && token.origin != Origin::Sampled ? 1 : 0;
    }
    return timings;
}

}  // namespace surefoot
