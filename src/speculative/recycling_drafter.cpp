#include "speculative/recycling_drafter.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <utility>

namespace surefoot {
namespace {

constexpr std::size_t most_prompt_tokens = 4096;  // that are read, from its end
constexpr std::size_t most_own_contexts = 1 << 14;
constexpr std::size_t rows_per_token = 4;  // about
constexpr std::uint16_t own_memory = 4;
constexpr float recent_decay = 0.7F;  // with each token
constexpr std::size_t most_recent = 16;
constexpr float least_chance = 0.01F;

TokenSpan end_of(TokenSpan prompt) { return prompt.last(std::min(prompt.size(), most_prompt_tokens)); }

void keep_likeliest(Successors& successors) {
    std::ranges::sort(successors, std::greater{}, &Successor::probability);
    successors.resize(std::min(successors.size(), most_recent));
}

}  // namespace

RecyclingDrafter::RecyclingDrafter(Recycling& shared, bool contributes, TokenSpan prompt, std::size_t max_tokens,
                                   const Sampler& sampler)
    : shared_(shared),
      contributes_(contributes),
      prompt_length_(prompt.size()),
      sampler_(sampler),
      own_(std::min(SuccessorTable::longest_context * (end_of(prompt).size() + rows_per_token * max_tokens),
                    most_own_contexts),
           own_memory),
      prompt_tokens_(end_of(prompt).begin(), end_of(prompt).end()) {
    // A prompt has no logits, so each of its tokens counts as certain.
    const TokenSpan tokens = end_of(prompt);
    for (std::size_t at = 1; at < tokens.size(); ++at)
        own_.record(tokens.first(at), std::array{Successor{tokens[at], 1}});
}

void RecyclingDrafter::guess(const Situation& situation, std::vector<Guess>& guesses) {
    Node& node = nodes_[situation.node];
    std::vector<Candidate>& candidates = node.candidates;
    const auto gather = [&](const Successors& successors, float Candidate::* source) {
        for (const auto [token, probability] : successors) {
            if (!situation.allows(token)) continue;
            const auto same = std::ranges::find(candidates, token, &Candidate::token);
            Candidate& candidate = same != candidates.end() ? *same : candidates.emplace_back(Candidate{token});
            candidate.*source = probability;
        }
    };
    gather(shared_.table.after(situation.tokens), &Candidate::shared);
    gather(own_.after(situation.tokens), &Candidate::own);
    gather(recent_, &Candidate::recent);
    if (situation.depth == 0) gather(rejected_, &Candidate::rejected);

    const std::size_t position = situation.tokens.size() - prompt_length_;
    const float temperature = std::min(sampler_.temperature, 1.5F);
    for (Candidate& candidate : candidates) {
        candidate.in_prompt = prompt_tokens_.contains(candidate.token);
        if (candidate.token == situation.tokens.back()) candidate.recent = 0;
        for (const Choice& choice : situation.choices) {
            float& rate = choice.token == candidate.token ? candidate.backed : candidate.opposed;
            rate = std::max(rate, static_cast<float>(choice.rate));
        }
        if (temperature <= 0) continue;
        candidate.noise =
            temperature * static_cast<float>(sampler_.noise(position, candidate.token) - std::numbers::egamma);
    }
    node.ranker = situation.mask != nullptr ? &shared_.constrained : &shared_.free_text;
    node.ranker->rate(candidates);
    for (const Candidate& candidate : candidates) {
        // Under a constraint the other drafters know their own rates better, and the higher of two would be too high.
        if (situation.mask != nullptr && candidate.backed > 0) continue;
        if (candidate.chance >= least_chance)
            guesses.push_back({candidate.token, Origin::Recycled, Guess::learned, candidate.chance});
    }
}

void RecyclingDrafter::recycle(std::size_t node, std::size_t parent, TokenSpan context, Successors successors) {
    if (successors.empty()) return;
    own_.record(context, successors);
    if (contributes_) shared_.table.record(context, successors);
    if (node != parent) {
        nodes_[parent].children.push_back(context.back());
        for (const Successor& successor : successors) add_to(nodes_[parent].after_children, successor);
    }
    nodes_[node].row = std::move(successors);
}

void RecyclingDrafter::learn(std::size_t node, Token picked) {
    Node& here = nodes_[node];
    if (here.ranker != nullptr) here.ranker->learn(here.candidates, picked);

    for (Successor& successor : recent_) successor.probability *= recent_decay;
    for (const Successor& successor : here.row) add_to(recent_, successor);
    std::erase_if(recent_, [picked](const Successor& successor) { return successor.token == picked; });
    keep_likeliest(recent_);

    rejected_.clear();
    if (std::ranges::count(here.children, picked) > 0) return;
    rejected_ = std::move(here.after_children);
    for (Successor& successor : rejected_) successor.probability /= static_cast<float>(here.children.size());
    keep_likeliest(rejected_);
}

}  // namespace surefoot
