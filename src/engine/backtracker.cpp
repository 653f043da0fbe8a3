#include "engine/backtracker.h"

#include <cmath>
#include <string_view>

#include "sampling/logits.h"
#include "sampling/logits_processor.h"

namespace surefoot {
namespace {

// A token's prefixes go with it, or the model would spell the same text in smaller pieces.
void ban(std::span<float> logits, Token token, const Vocabulary& vocabulary) {
    logits[static_cast<std::size_t>(token)] = masked;
    const std::string_view piece = vocabulary.piece(token);
    for (std::size_t size = 1; size <= piece.size(); ++size) {
        if (const auto prefix = vocabulary.find(piece.substr(0, size)))
            logits[static_cast<std::size_t>(*prefix)] = masked;
    }
}

}  // namespace

Token Backtracker::select(std::span<float> logits, std::size_t position, const Sampler& sampler,
                          const Vocabulary& vocabulary) {
    if (forks_.empty() || forks_.back().position != position) forks_.push_back({.position = position});
    Fork& fork = forks_.back();
    const float best = highest(logits);
    for (const Token token : fork.banned) ban(logits, token, vocabulary);
    fork.picked = sampler.select(logits, position);
    ban(logits, fork.picked, vocabulary);
    fork.margin = best - highest(logits);
    return fork.picked;
}

std::optional<std::size_t> Backtracker::take(std::size_t first, std::size_t last) {
    // Each failure at a place counts against it, so that the attempts spread over the value.
    constexpr float failure_penalty = 1;
    const auto cost = [](const Fork& fork) {
        return fork.margin + failure_penalty * static_cast<float>(fork.banned.size());
    };
    auto best = forks_.end();
    for (auto fork = forks_.begin(); fork != forks_.end(); ++fork) {
        if (fork->position < first || fork->position >= last || !std::isfinite(fork->margin)) continue;
        if (best == forks_.end() || cost(*fork) < cost(*best)) best = fork;
    }
    if (best == forks_.end()) return std::nullopt;
    forks_.erase(best + 1, forks_.end());
    forks_.back().banned.push_back(forks_.back().picked);
    return forks_.back().position;
}

void Backtracker::forget(std::size_t position) {
    while (!forks_.empty() && forks_.back().position >= position) forks_.pop_back();
}

}  // namespace surefoot
