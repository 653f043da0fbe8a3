#include "model/hidden_states.h"

#include <algorithm>

#include "base/hash.h"

namespace surefoot {
namespace {

std::uint64_t key_of_ending(TokenSpan tokens) {
    return hash_of(tokens.last(std::min(tokens.size(), HiddenStates::key_tokens)));
}

}  // namespace

void HiddenStates::record(TokenSpan tokens, std::span<const float> state) {
    Entry& entry = entries_[order_.emplace_back(key_of_ending(tokens))];
    entry.state.assign(state.begin(), state.end());
    ++entry.records;
    if (order_.size() <= capacity_) return;
    if (--entries_[order_.front()].records == 0) entries_.erase(order_.front());
    order_.pop_front();
}

std::span<const float> HiddenStates::find(TokenSpan tokens) const {
    const auto found = entries_.find(key_of_ending(tokens));
    return found != entries_.end() ? std::span(found->second.state) : std::span<const float>();
}

}  // namespace surefoot
