#include "model/prediction_head.h"

#include <algorithm>
#include <utility>

namespace surefoot {
namespace {

// Each token past the target's last costs a pass of its own.
constexpr std::size_t longest_lead = 8;

ContextOptions for_head(ContextOptions options, std::shared_ptr<HiddenStates> states) {
    options.runs_head = true;
    options.hidden_states = std::move(states);
    return options;
}

}  // namespace

PredictionHead::PredictionHead(std::shared_ptr<const Model> model, ContextOptions options,
                               std::shared_ptr<const HiddenStates> target_states)
    : target_states_(std::move(target_states)),
      own_states_(std::make_shared<HiddenStates>(longest_lead * options.slots)),
      width_(model->hidden_width()),
      context_(std::move(model), for_head(std::move(options), own_states_)),
      grounded_(context_.shape().slots) {}

// Feeds the tokens that the slot lacks, up to `end`. A state that is not known is zero.
bool PredictionHead::feed(Slot slot, TokenSpan tokens, std::size_t end, const HiddenStates& states, bool wants_logits) {
    std::vector<Input> batch;
    std::vector<float> hidden;
    for (std::size_t at = context_.tokens(slot).size(); at < end; ++at) {
        batch.push_back({slot, tokens[at], wants_logits});
        const std::span<const float> state = states.find(tokens.first(at));
        hidden.insert(hidden.end(), state.begin(), state.end());
        hidden.resize(batch.size() * width_);
    }
    return batch.empty() || context_.forward_from(batch, hidden);
}

bool PredictionHead::forward(std::span<const Input> batch) {
    const Slot slot = batch.front().slot;
    Tokens all = tokens(slot);
    const std::size_t held = all.size();
    for (const Input& input : batch) all.push_back(input.token);
    std::size_t grounded = all.size();
    while (grounded > std::max<std::size_t>(held, 1) &&
           target_states_->find(TokenSpan(all).first(grounded - 1)).empty())
        --grounded;
    if (all.size() - grounded > longest_lead) return false;

    // The context tells the head's own state only after a batch of one.
    bool fed = grounded == held || (feed(slot, all, grounded - 1, *target_states_, false) &&
                                    feed(slot, all, grounded, *target_states_, true));
    for (std::size_t end = grounded + 1; fed && end <= all.size(); ++end)
        fed = feed(slot, all, end, *own_states_, true);
    if (!fed) context_.truncate(slot, held);
    if (fed && grounded_[slot] == held) grounded_[slot] = grounded;
    return fed;
}

std::size_t PredictionHead::reachable(Slot slot, std::size_t length) const {
    const TokenSpan held = tokens(slot);
    if (grounded_[slot] < std::min(length, held.size()) && !target_states_->find(held.first(grounded_[slot])).empty())
        length = grounded_[slot];
    return context_.reachable(slot, length);
}

void PredictionHead::truncate(Slot slot, std::size_t length) {
    context_.truncate(slot, reachable(slot, length));
    grounded_[slot] = std::min(grounded_[slot], tokens(slot).size());
}

}  // namespace surefoot
