#include "speculative/successor_ranker.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace surefoot {
namespace {

// AdaGrad, which forgets slowly. The floor stands for the rows that the first weights were fitted on.
constexpr float learning_rate = 0.15F;
constexpr float least_squares = 40;
constexpr float square_decay = 0.9995F;

}  // namespace

SuccessorRanker::Features SuccessorRanker::features_of(const Candidate& candidate) {
    const float shared = std::log(candidate.shared + 0.002F);
    const float own = std::log1p(50 * candidate.own);
    return {1,
            shared,
            candidate.shared,
            own,
            candidate.own,
            shared * own / 5,  // the two tables often say the same thing
            std::log1p(200 * candidate.recent),
            std::log1p(200 * candidate.rejected),
            candidate.in_prompt ? 1.0F : 0.0F,
            candidate.noise,
            -std::log1p(-candidate.backed),
            std::log1p(-candidate.opposed)};
}

void SuccessorRanker::rate(std::span<Candidate> candidates) const {
    float total = 1;
    for (Candidate& candidate : candidates) {
        const Features features = features_of(candidate);
        const float score = std::inner_product(features.begin(), features.end(), weights_.begin(), 0.0F);
        total += candidate.chance = std::exp(std::min(score, 30.0F));
    }
    for (Candidate& candidate : candidates) candidate.chance /= total;
}

void SuccessorRanker::learn(std::span<const Candidate> candidates, Token picked) {
    Features gradient{};
    for (const Candidate& candidate : candidates) {
        const Features features = features_of(candidate);
        const float error = (candidate.token == picked ? 1.0F : 0.0F) - candidate.chance;
        for (std::size_t i = 0; i < gradient.size(); ++i) gradient[i] += error * features[i];
    }
    for (std::size_t i = 0; i < gradient.size(); ++i) {
        squares_[i] = square_decay * squares_[i] + gradient[i] * gradient[i];
        weights_[i] += learning_rate * gradient[i] / std::sqrt(squares_[i] + least_squares);
    }
}

}  // namespace surefoot
