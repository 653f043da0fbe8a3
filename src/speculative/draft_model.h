// A small model that guesses for the target, under the same mask and with the same randomness.
//
// It takes real time, so it has a budget, to which its accepted guesses add. It runs while its guesses save more than
// it spends. Otherwise it gets a hundredth of the engine's time for new trials, which bounds what a useless draft model
// can cost.
//
// It prefills one chunk a step, for all sequences together, and guesses nothing for a sequence until it has caught up.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "model/decoder.h"
#include "model/prefill.h"
#include "sampling/sampling.h"
#include "speculative/cost_curve.h"
#include "speculative/drafter.h"

namespace surefoot {

class DraftModel {
public:
    // With `same_ids` false, the two models exchange text. The decoder has a slot for each running sequence.
    DraftModel(std::unique_ptr<Decoder> decoder, std::shared_ptr<const Vocabulary> target, bool same_ids);

    // The drafter must not outlive this object or `sampling`. Null when every slot is taken.
    std::unique_ptr<Drafter> drafter(const Sampling& sampling, std::size_t prompt_length);

    // Called with the time of each of the target's passes.
    void record_target_pass(double ms);
    // All the time that it has run.
    double spent_ms() const { return spent_ms_; }

private:
    class ModelDrafter;

    // Brings a slot to `tokens` and returns the logits after them, or nothing if that takes more steps or more room.
    std::span<float> run(Slot slot, TokenSpan tokens, bool checkpoint);
    std::size_t missing(Slot slot, TokenSpan tokens) const;
    double estimate_ms(std::size_t tokens) const;

    std::unique_ptr<Decoder> decoder_;
    std::shared_ptr<const Vocabulary> target_;
    bool same_ids_;
    std::vector<bool> taken_;
    CostCurve costs_;
    double spent_ms_ = 0;
    std::size_t prefill_left_ = prefill_chunk;  // tokens, in this step

    double budget_ms_ = 0;
    int trials_;                    // guesses that are paid for already
    double acceptance_rate_ = 0.6;  // recent
};

}  // namespace surefoot
