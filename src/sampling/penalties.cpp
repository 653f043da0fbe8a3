#include "sampling/penalties.h"

#include <algorithm>
#include <unordered_map>

namespace surefoot {
namespace {

// How often each token occurs. A draft model's logits may be fewer than the target's tokens.
std::unordered_map<std::size_t, float> counts_of(TokenSpan tokens, std::size_t vocabulary_size) {
    std::unordered_map<std::size_t, float> counts;
    for (const Token token : tokens) {
        if (static_cast<std::size_t>(token) < vocabulary_size) ++counts[static_cast<std::size_t>(token)];
    }
    return counts;
}

}  // namespace

void Penalties::apply(std::span<float> logits, TokenSpan sequence, std::size_t prompt_length) const {
    if (repeat != 1) {
        for (const auto& entry : counts_of(sequence.last(std::min(repeat_window, sequence.size())), logits.size())) {
            float& logit = logits[entry.first];
            logit = logit > 0 ? logit / repeat : logit * repeat;
        }
    }
    if (presence != 0 || frequency != 0) {
        for (const auto& [token, count] : counts_of(sequence.subspan(prompt_length), logits.size())) {
            logits[token] -= presence + frequency * count;
        }
    }
}

void LogitBias::apply(std::span<float> logits) const {
    for (const auto& [token, bias] : terms) {
        if (static_cast<std::size_t>(token) < logits.size()) logits[static_cast<std::size_t>(token)] += bias;
    }
}

}  // namespace surefoot
