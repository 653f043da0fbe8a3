// A multi-token-prediction layer, as a decoder that can serve as a draft model. It takes each token together with the
// target's hidden state at the token before, or with its own where the target has not been yet, and predicts the next.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "model/context.h"
#include "model/hidden_states.h"

namespace surefoot {

class PredictionHead final : public Decoder {
public:
    // `model` has a head, and may be the target's. The target's context records into `target_states`.
    PredictionHead(std::shared_ptr<const Model> model, ContextOptions options,
                   std::shared_ptr<const HiddenStates> target_states);

    const std::shared_ptr<const Vocabulary>& vocabulary() const override { return context_.vocabulary(); }
    const Shape& shape() const override { return context_.shape(); }
    bool batch_invariant() const override { return false; }
    const TimeSource& clock() const override { return context_.clock(); }

    // The batch is a chain in one slot, of which only the last input may want logits. It also returns false if the
    // target is too far behind.
    bool forward(std::span<const Input> batch) override;
    void keep_branch(std::size_t /*input*/) override {}
    std::span<float> logits(std::size_t /*input*/) override { return context_.logits(0); }

    const Tokens& tokens(Slot slot) const override { return context_.tokens(slot); }
    // Tokens that were computed from the head's own state are given up once the target's is known.
    std::size_t reachable(Slot slot, std::size_t length) const override;
    void truncate(Slot slot, std::size_t length) override;
    void share(Slot /*from*/, Slot to, std::size_t /*length*/) override { truncate(to, 0); }
    void checkpoint(Slot slot, bool lasting) override { context_.checkpoint(slot, lasting); }

private:
    bool feed(Slot slot, TokenSpan tokens, std::size_t end, const HiddenStates& states, bool wants_logits);

    std::shared_ptr<const HiddenStates> target_states_;
    std::shared_ptr<HiddenStates> own_states_;
    std::size_t width_;
    Context context_;
    std::vector<std::size_t> grounded_;  // by slot: how many of its first tokens did not use the head's own state
};

}  // namespace surefoot
