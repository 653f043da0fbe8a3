#include "sampling/sampling.h"

#include <gtest/gtest.h>

#include <cmath>
#include <memory>
#include <numeric>

#include "sampling/logits.h"
#include "sampling/logits_processor.h"
#include "support/expect_error.h"

namespace surefoot {
namespace {

using Row = std::vector<float>;

// How often each token is picked, over positions.
std::vector<double> shares(const Sampler& sampler, const Row& logits) {
    constexpr std::size_t draws = 20000;
    std::vector<double> result(logits.size());
    for (std::size_t position = 0; position < draws; ++position)
        result.at(sampler.select(logits, position)) += 1.0 / draws;
    return result;
}

void expect_shares(const Sampler& sampler, const std::vector<double>& weights) {
    const Row logits{std::log(0.15F), std::log(0.5F), masked, std::log(0.3F), std::log(0.05F)};
    const std::vector<double> seen = shares(sampler, logits);
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (std::size_t i = 0; i < weights.size(); ++i)
        EXPECT_NEAR(seen[i], weights[i] / total, weights[i] == 0 ? 0 : 0.012) << "token " << i;
}

TEST(Sampler, GreedyTakesTheLowestIdAmongTheBest) {
    Row logits(100, -1);
    logits[97] = logits[41] = 3;
    EXPECT_EQ(Sampler{}.select(logits, 0), 41);
    logits[99] = std::numeric_limits<float>::infinity();
    EXPECT_EQ(Sampler{.temperature = 1}.select(logits, 0), 99);
}

TEST(Sampler, FollowsTheSoftmaxAtItsTemperature) {
    expect_shares({.temperature = 1}, {0.15, 0.5, 0, 0.3, 0.05});
    expect_shares({.temperature = 0.5F, .seed = 7}, {0.0225, 0.25, 0, 0.09, 0.0025});
}

TEST(Sampler, FiltersBeforeTheTemperature) {
    expect_shares({.temperature = 1, .top_k = 2}, {0, 0.5, 0, 0.3, 0});
    expect_shares({.temperature = 0.5F, .top_p = 0.9F}, {0.0225, 0.25, 0, 0.09, 0});
    expect_shares({.temperature = 1, .min_p = 0.2F}, {0.15, 0.5, 0, 0.3, 0});
    expect_shares({.temperature = 1, .top_k = 2, .top_p = 0.6F}, {0, 1, 0, 0, 0});
    expect_shares({.temperature = 2, .top_p = 0}, {0, 1, 0, 0, 0});
}

TEST(Sampler, ANucleusMayBeWide) {
    const Sampler sampler{.temperature = 1, .top_p = 0.5F};
    Token highest_id = 0;
    for (std::size_t position = 0; position < 200; ++position)
        highest_id = std::max(highest_id, sampler.select(Row(1000), position));
    EXPECT_GT(highest_id, 450);
    EXPECT_LE(highest_id, 500);
}

TEST(Sampler, DependsOnTheSeedAndThePositionAlone) {
    const auto picks = [](std::uint64_t seed) {
        Tokens tokens;
        for (std::size_t position = 0; position < 8; ++position)
            tokens.push_back(Sampler{.temperature = 1, .seed = seed}.select(Row(500), position));
        return tokens;
    };
    EXPECT_EQ(picks(1), picks(1));
    EXPECT_NE(picks(1), picks(2));
}

TEST(Sampler, FailsWithATypedError) {
    EXPECT_ERROR(Sampler{}.select(Row(40, masked), 0), NoToken, "masked");
    EXPECT_ERROR(require_numbers(Row{0, 1, std::nanf(""), 2}), InvalidLogits, "NaN");
}

TEST(Penalties, RepeatAppliesOnceToEachTokenInTheWindow) {
    Row logits{4, -4, 4, 4};
    Penalties{.repeat = 2, .repeat_window = 3}.apply(logits, Tokens{2, 0, 1, 0}, 4);
    EXPECT_EQ(logits, (Row{2, -8, 4, 4}));
}

TEST(Penalties, PresenceAndFrequencyCountGeneratedTokens) {
    Row logits(3);
    Penalties{.presence = 1, .frequency = 0.5F}.apply(logits, Tokens{0, 1, 2, 2}, 1);
    EXPECT_EQ(logits, (Row{0, -1.5F, -2}));
}

TEST(Logits, AMaskCoversARowOfAnyLength) {
    Row logits(70, 1);
    TokenMask allowed(64);
    allowed.add(33);
    apply_mask(logits, allowed);
    EXPECT_EQ(std::ranges::count(logits, masked), 69);
    EXPECT_EQ(logits[33], 1);
}

TEST(LogitsProcessor, TakesAnyCallableAndKeepsItsState) {
    auto counter = [calls = std::make_unique<float>(0)](std::span<float> logits, TokenSpan /*sequence*/) mutable {
        logits[0] = ++*calls;
    };
    Row logits(1);
    LogitsProcessor{counter}(logits, {});
    LogitsProcessor{counter}(logits, {});
    EXPECT_EQ(logits[0], 2);

    const LogitsProcessor none = NoLogitsProcessor{};
    none(logits, {});
    EXPECT_FALSE(none);
    EXPECT_EQ(logits[0], 2);
}

}  // namespace
}  // namespace surefoot
