#include "sampling/sampler.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "base/error.h"
#include "base/hash.h"
#include "sampling/logits.h"
#include "sampling/logits_processor.h"

namespace surefoot {
namespace {

std::uint64_t key_of(const Sampler& sampler, std::size_t position) { return mix(mix(sampler.seed) + position); }

std::uint64_t bits_of(std::uint64_t key, Token token) { return mix(key + static_cast<std::uint64_t>(token)) | 1U; }

double gumbel(std::uint64_t bits) {
    const double uniform = std::min(static_cast<double>(bits) * 0x1p-64, 1 - 0x1p-53);
    return -std::log(-std::log1p(-uniform));
}

// Keeps the entrant with the highest noisy score.
class Race {
public:
    Race(const Sampler& sampler, std::size_t position, ScoredToken favourite)
        : key_(key_of(sampler, position)), top_(favourite.score), scale_(1.0 / sampler.temperature) {
        enter(favourite);
    }

    void enter(ScoredToken entrant) {
        const double score = (entrant.score - top_) * scale_;
        const std::uint64_t bits = bits_of(key_, entrant.token);
        // The noise is at most -log(uniform), which rules out nearly every entrant without a logarithm.
        if (score + (std::countl_zero(bits) + 1) * std::numbers::ln2 <= best_) return;
        const double noisy = score + gumbel(bits);
        if (noisy > best_) {
            best_ = noisy;
            winner_ = entrant.token;
        }
    }

    Token winner() const { return winner_; }

private:
    std::uint64_t key_;
    double top_;
    double scale_;
    double best_ = masked;
    Token winner_ = 0;
};

// Drops the tail beyond `share` of the probability. Returns false when all of the tokens hold less than that.
bool keep_nucleus(std::vector<ScoredToken>& tokens, float log_total, float share) {
    double sum = 0;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
        sum += std::exp(tokens[i].score - log_total);
        if (sum >= share) {
            tokens.resize(i + 1);
            return true;
        }
    }
    return false;
}

std::vector<ScoredToken> shortlist(const Sampler& sampler, std::span<const float> logits) {
    if (sampler.top_k > 0) {
        std::vector<ScoredToken> tokens = best_tokens(logits, sampler.top_k);
        std::vector<float> scores(tokens.size());
        std::ranges::transform(tokens, scores.begin(), &ScoredToken::score);
        if (sampler.top_p < 1) keep_nucleus(tokens, log_sum_exp(scores), sampler.top_p);
        return tokens;
    }
    // The nucleus is usually small, so the whole vocabulary is rarely sorted.
    const float log_total = log_sum_exp(logits);
    for (std::size_t count = 64;; count *= 16) {
        std::vector<ScoredToken> tokens = best_tokens(logits, count);
        if (keep_nucleus(tokens, log_total, sampler.top_p) || tokens.size() < count) return tokens;
    }
}

}  // namespace

double Sampler::noise(std::size_t position, Token token) const {
    return gumbel(bits_of(key_of(*this, position), token));
}

Token Sampler::select(std::span<const float> logits, std::size_t position) const {
    const float top = highest(logits);
    if (top == masked) throw Error(ErrorCode::NoToken, "every token is masked, so none can be generated");
    const auto favourite = static_cast<Token>(std::ranges::find(logits, top) - logits.begin());
    if (temperature <= 0 || std::isinf(top)) return favourite;

    Race race(*this, position, {favourite, top});
    const float floor = min_p > 0 ? top + std::log(min_p) : std::numeric_limits<float>::lowest();
    if (top_k > 0 || top_p < 1) {
        for (const ScoredToken& entrant : shortlist(*this, logits)) {
            if (entrant.score >= floor) race.enter(entrant);
        }
    } else {
        for (std::size_t i = 0; i < logits.size(); ++i) {
            if (logits[i] >= floor) race.enter({static_cast<Token>(i), logits[i]});
        }
    }
    return race.winner();
}

}  // namespace surefoot
