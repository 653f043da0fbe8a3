#include "speculative/cost_curve.h"

#include <algorithm>
#include <cmath>

namespace surefoot {
namespace {

// The prior: a token's arithmetic takes this share of the time of reading the weights, and hides behind that at first.
// CPUs lie near it, GPUs far below, and mixtures of experts above, since more tokens read more experts. It errs on the
// cheap side, because a size that seems dear is never tried.
constexpr double prior_share = 0.18;

// Variances, in squared natural logarithms.
constexpr double level_variance = 25;
constexpr double bend_variance = 0.01;
constexpr double tile_variance = 0.002;
constexpr double level_drift = 0.002;   // each pass
constexpr double shape_drift = 0.0003;  // each pass, as a part of the prior covariance
constexpr double noise = 0.015;

// The curve can rise on its own around 3, 8 and 50 tokens. So cheap prompts, as on experts, do not imply cheap drafts.
struct Rise {
    double share;
    double variance;
};
constexpr std::array<Rise, 3> rises{{{0.6, 0.3}, {0.15, 0.2}, {0.02, 1}}};

double leverage(const Rise& rise, std::size_t tokens) {
    const double extra = rise.share * static_cast<double>(tokens - 1);
    return extra / (1 + extra);
}

// The prior covariance of two sizes, apart from the level.
double shape_covariance(std::size_t a, std::size_t b) {
    double covariance = bend_variance * std::log(static_cast<double>(std::min(a, b))) + (a == b ? tile_variance : 0);
    for (const Rise& rise : rises) covariance += rise.variance * leverage(rise, a) * leverage(rise, b);
    return covariance;
}

}  // namespace

CostCurve::CostCurve() {
    for (std::size_t i = 0; i < sizes.size(); ++i) {
        log_ms_[i] = std::log(10 * std::hypot(1.0, prior_share * static_cast<double>(sizes[i])));
        for (std::size_t j = 0; j < sizes.size(); ++j)
            covariance_[i][j] = level_variance + shape_covariance(sizes[i], sizes[j]);
    }
}

CostCurve::Blend CostCurve::blend_of(std::size_t tokens) {
    tokens = std::max<std::size_t>(tokens, 1);
    const auto lower =
        static_cast<std::size_t>(std::upper_bound(sizes.begin(), sizes.end() - 1, tokens) - sizes.begin()) - 1;
    const auto ratio = [&](std::size_t size) {
        return std::log(static_cast<double>(size) / static_cast<double>(sizes[lower]));
    };
    return {lower, tokens == sizes[lower] ? 0 : ratio(tokens) / ratio(sizes[lower + 1])};
}

double CostCurve::ms(std::size_t tokens) const {
    const auto [lower, weight] = blend_of(tokens);
    return std::exp(std::lerp(log_ms_[lower], log_ms_[lower + 1], weight));
}

double CostCurve::token_ms() const { return std::clamp((ms(12) - ms(1)) / 11, 0.0, 0.9 * ms(1)); }

void CostCurve::record(std::size_t tokens, double ms) {
    static const auto drift = [] {
        std::array<Vector, sizes.size()> table{};
        for (std::size_t i = 0; i < sizes.size(); ++i) {
            for (std::size_t j = 0; j < sizes.size(); ++j)
                table[i][j] = level_drift + shape_drift * shape_covariance(sizes[i], sizes[j]);
        }
        return table;
    }();
    const double error = std::log(std::max(ms, 1e-4) / this->ms(tokens));
    // The first pass also reads the weights from the disk, so it gives only a rough level.
    if (records_++ == 0) {
        for (double& value : log_ms_) value += error;
        return;
    }

    const auto [lower, weight] = blend_of(tokens);
    Vector cross_covariance{};
    for (std::size_t i = 0; i < sizes.size(); ++i)
        cross_covariance[i] = std::lerp(covariance_[i][lower], covariance_[i][lower + 1], weight);
    double variance = std::lerp(cross_covariance[lower], cross_covariance[lower + 1], weight) + noise;
    // A pass that another process interrupted counts for less.
    variance = std::max(variance, error * error / 4);
    for (std::size_t i = 0; i < sizes.size(); ++i) {
        log_ms_[i] += cross_covariance[i] * error / variance;
        for (std::size_t j = 0; j < sizes.size(); ++j)
            covariance_[i][j] += drift[i][j] - cross_covariance[i] * cross_covariance[j] / variance;
    }
}

}  // namespace surefoot
