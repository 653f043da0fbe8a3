#include "engine/checkpoints.h"

#include <algorithm>

namespace surefoot {

std::size_t stable_length_of(const Prompt& prompt) {
    const std::size_t last = prompt.size() - 1;
    return prompt.stable_length > 0 ? std::min(prompt.stable_length, last) : last;
}

PromptCheckpoints::PromptCheckpoints(const Request& request, std::size_t cached, std::size_t common) {
    const std::size_t stable = stable_length_of(request.prompt);
    // Where this prompt parted from an earlier one, the next is likely to part too.
    if (common >= cached + worthwhile_prefix && common < stable) lengths_.push_back(common);
    lengths_.push_back(stable);
}

void PromptCheckpoints::add(std::size_t length) { lengths_.insert(std::ranges::upper_bound(lengths_, length), length); }

std::optional<std::size_t> PromptCheckpoints::next_after(std::size_t length) const {
    const auto next = std::ranges::upper_bound(lengths_, length);
    return next == lengths_.end() ? std::nullopt : std::optional(*next);
}

void PromptCheckpoints::take_if_due(Decoder& decoder, Slot slot) const {
    if (std::ranges::binary_search(lengths_, decoder.tokens(slot).size())) decoder.checkpoint(slot, true);
}

void checkpoint_before_draft(Decoder& decoder, Slot slot, const Proposal& proposal, Planner& planner) {
    const bool may_be_rejected = proposal.length > 0 && proposal.tokens[proposal.length - 1].acceptance < 1;
    if (!decoder.shape().recurrent || !may_be_rejected) return;
    const Stopwatch watch(decoder.clock());
    decoder.checkpoint(slot, false);
    planner.record_checkpoint(watch.ms());
}

}  // namespace surefoot
