#include "speculative/planner.h"

#include <algorithm>
#include <cmath>

namespace surefoot {
namespace {

constexpr double memory = 0.95;
// A draft must promise this part of a pass, since the estimates err and a change of batch size rebuilds the graph.
constexpr double margin = 0.02;

}  // namespace

double Planner::prize_ms(std::size_t sequences) const {
    const double share =
        std::clamp(spent_ / decided_, 0.5, 1.0) / static_cast<double>(std::max<std::size_t>(sequences, 1));
    return share * fixed_ms() + costs_.token_ms();
}

double Planner::stake_ms(std::size_t tokens) const {
    constexpr std::size_t span = 6;
    return std::max((costs_.ms(tokens + span) - costs_.ms(tokens)) / span, costs_.token_ms() / 2);
}

std::size_t Planner::best_length(const Offer& offer, std::size_t tokens, std::size_t room, double decision_ms) const {
    const double token_ms = costs_.token_ms();
    const double base_ms = costs_.ms(tokens);
    std::size_t best = 0;
    double best_gain = margin * costs_.ms(1);
    double decisions = 0;
    double kept = 0;
    for (std::size_t length = 1; length <= std::min(offer.links.size(), room); ++length) {
        const Link& link = offer.links[length - 1];
        decisions += link.decides ? link.reach : 0;
        kept += link.reach;
        double gain = decisions * decision_ms - std::max(costs_.ms(tokens + length) - base_ms, 0.0);
        if (recurrent_ && link.reach < 1) {
            // A rejection goes back to the checkpoint, and keeps nothing.
            gain +=
                (link.reach * static_cast<double>(length) - (1 - link.reach) * static_cast<double>(offer.replayed)) *
                    token_ms -
                (2 - link.reach) * checkpoint_ms_;
        } else {
            gain += kept * token_ms;
        }
        if (link.decides && gain > best_gain) {
            best = length;
            best_gain = gain;
        }
    }
    return best;
}

void Planner::plan(std::span<Offer* const> offers, std::size_t tokens, std::size_t room) const {
    const double decision_ms = prize_ms(offers.size()) - costs_.token_ms();
    std::size_t planned = 0;
    for (Offer* offer : offers) offer->length = 0;
    // Each draft in turn takes its best length given the others. The first round shares the room out evenly.
    for (int round = 0; round < (offers.size() > 1 ? 2 : 1); ++round) {
        for (Offer* offer : offers) {
            planned -= offer->length;
            const std::size_t space = round == 0 ? room / offers.size() : room - planned;
            offer->length = best_length(*offer, tokens + planned, space, decision_ms);
            planned += offer->length;
        }
    }
}

void Planner::record_checkpoint(double ms) { checkpoint_ms_ = std::lerp(ms, checkpoint_ms_, 0.8); }

void Planner::record_yield(std::size_t sequences, std::size_t tokens, std::size_t kept, std::size_t decisions) {
    const double spent_ms = costs_.ms(tokens) - static_cast<double>(kept) * costs_.token_ms();
    spent_ = memory * spent_ + spent_ms / fixed_ms();
    decided_ = memory * decided_ + static_cast<double>(decisions) / static_cast<double>(sequences);
}

}  // namespace surefoot
