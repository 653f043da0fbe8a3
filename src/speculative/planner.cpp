// The expected gain from verifying the first k tokens of a draft, in milliseconds, is
//
//   gain(k) = V * sum(p[i] for i <= k, if token i wants logits)     later passes that become unnecessary
//           + t * sum(p[i] for i <= k)                              tokens that no later pass has to compute
//           - (T(n + k) - T(n))                                     what this pass takes longer
//
//   p[i]  the probability that token i and all that lead to it are accepted
//   n     tokens in the batch without this draft
//   T(n)  ms for a pass over n tokens: CostCurve::ms
//   t     ms that one more token adds to a small batch: CostCurve::token_ms
//   V     ms that one more sampled token saves: (T(s) - s * t) * r / s, where s sequences share the fixed part of a
//   pass,
//         and r is the recent number of such parts spent per sampled token, held within 0.3 and 1
//
// A recurrent model keeps nothing of a draft that is rejected anywhere. So where p[k] < 1, the second line becomes
//
//           + t * (k * p[k] - m * (1 - p[k])) - C * (2 - p[k])
//
//   m     tokens before the draft that a rejection recomputes
//   C     ms to save a checkpoint, or to restore it
//
// The plan is the k with the highest gain whose last token wants logits, or 0 unless that gain passes least_gain *
// T(1).
#include "speculative/planner.h"

#include <algorithm>
#include <cmath>

namespace surefoot {
namespace {

constexpr double step_decay = 0.95;
// As a part of a plain pass. The estimates err, and a change of batch size rebuilds the graph.
constexpr double least_gain = 0.02;
constexpr std::size_t tile = 6;  // in tokens; the kernels' are no larger

}  // namespace

// Taken at the size that plain decoding would run, since a smaller one may never have been measured.
double Planner::fixed_ms(std::size_t sequences) const {
    const double pass_ms = costs_.ms(sequences);
    return std::max(pass_ms - static_cast<double>(sequences) * costs_.token_ms(), 0.1 * pass_ms);
}

double Planner::sample_ms(std::size_t sequences) const {
    return fixed_ms(sequences) * std::clamp(recent_passes_ / recent_samples_, 0.3, 1.0) /
           static_cast<double>(std::max<std::size_t>(sequences, 1));
}

double Planner::verify_ms(std::size_t tokens) const {
    return std::max((costs_.ms(tokens + tile) - costs_.ms(tokens)) / tile, costs_.token_ms() / 2);
}

double Planner::least_verify_ms(std::size_t tokens) const {
    // The first few tokens hide behind the reading of the weights. Further on, a size that seems cheap is mostly noise.
    double least = verify_ms(tokens);
    for (std::size_t size = tokens + 1; size <= tile; ++size)
        least = std::min(least, (costs_.ms(size) - costs_.ms(tokens)) / static_cast<double>(size - tokens));
    return std::max(least, costs_.token_ms() / 4);
}

std::size_t Planner::best_length(const Proposal& proposal, std::size_t tokens, std::size_t room,
                                 double per_sample_ms) const {
    const double token_ms = costs_.token_ms();
    const double base_ms = costs_.ms(tokens);
    std::size_t best = 0;
    double best_gain = least_gain * costs_.ms(1);
    double samples = 0;
    double accepted = 0;
    for (std::size_t length = 1; length <= std::min(proposal.tokens.size(), room); ++length) {
        const auto [p, wants_logits] = proposal.tokens[length - 1];
        samples += wants_logits ? p : 0;
        accepted += p;
        double gain = per_sample_ms * samples - std::max(costs_.ms(tokens + length) - base_ms, 0.0);
        if (recurrent_ && p < 1) {
            const double net_tokens =
                static_cast<double>(length) * p - static_cast<double>(proposal.recomputed) * (1 - p);
            gain += token_ms * net_tokens - checkpoint_ms_ * (2 - p);
        } else {
            gain += token_ms * accepted;
        }
        if (wants_logits && gain > best_gain) {
            best = length;
            best_gain = gain;
        }
    }
    return best;
}

void Planner::plan(std::span<Proposal* const> proposals, std::size_t tokens, std::size_t room) const {
    const double per_sample_ms = sample_ms(proposals.size());
    std::size_t planned = 0;
    for (Proposal* proposal : proposals) proposal->length = 0;
    // Each draft in turn takes its best length given the others. The first round shares the room out evenly.
    for (int round = 0; round < (proposals.size() > 1 ? 2 : 1); ++round) {
        for (Proposal* proposal : proposals) {
            planned -= proposal->length;
            const std::size_t space = round == 0 ? room / proposals.size() : room - planned;
            proposal->length = best_length(*proposal, tokens + planned, space, per_sample_ms);
            planned += proposal->length;
        }
    }
}

void Planner::record_checkpoint(double ms) { checkpoint_ms_ = std::lerp(ms, checkpoint_ms_, 0.8); }

void Planner::record_step(std::size_t sequences, std::size_t tokens, std::size_t kept, std::size_t sampled) {
    const double spent_ms = costs_.ms(tokens) - static_cast<double>(kept) * costs_.token_ms();
    recent_passes_ = step_decay * recent_passes_ + spent_ms / fixed_ms(sequences);
    recent_samples_ = step_decay * recent_samples_ + static_cast<double>(sampled) / static_cast<double>(sequences);
}

}  // namespace surefoot
