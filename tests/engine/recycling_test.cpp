// Drafts from recycled logits: what they gain, and whose text they may learn from.
#include <gtest/gtest.h>

#include <algorithm>

#include "base/hash.h"
#include "harness.h"

namespace surefoot::testing {
namespace {

// The next letter depends on the last one alone, and two are likely. At a temperature of 1 the text seldom repeats.
void letter_chain(TokenSpan sequence, std::span<float> logits) {
    std::ranges::fill(logits, -30.0F);
    const auto last = static_cast<std::uint64_t>(sequence.back());
    logits['a' + mix(last) % 13] = 0;
    logits['n' + mix(last + 1000) % 13] = -0.2F;
}

Request sampled(std::size_t tokens, std::uint64_t seed) {
    Request request = request_for("Hi", tokens);
    request.sampling.sampler = {.temperature = 1, .seed = seed};
    return request;
}

double tokens_a_step(const Answer& answer) {
    return static_cast<double>(answer.last.timings.predicted_n) / static_cast<double>(answer.last.timings.steps);
}

std::ptrdiff_t recycled_in(const Answer& answer) {
    return std::ranges::count(answer.last.tokens, Origin::Recycled, &Generated::origin);
}

// A guess that ignored the randomness would be right 55% of the time, and a chain of them would make 2.2 tokens a step.
TEST(Recycling, UsesTheRandomnessOfAPositionToGuessItsPick) {
    Engine engine = engine_for(letter_chain, {.speculation = {.trees = false}});
    ask(engine, sampled(1500, 1));
    const Answer answer = ask(engine, sampled(300, 2));
    EXPECT_GT(tokens_a_step(answer), 3);
    Engine plain = engine_for(letter_chain, {.speculate = false});
    EXPECT_EQ(answer.tokens, ask(plain, sampled(300, 2)).tokens);
}

TEST(Recycling, ARequestThatIsNotCachedLeavesNothingForLaterOnes) {
    const auto recycled_after = [](bool use_cache) {
        Engine engine = engine_for(letter_chain);
        Request first = sampled(300, 1);
        first.use_cache = use_cache;
        EXPECT_GT(recycled_in(ask(engine, first)), 0) << "it drafts from its own rows";
        return recycled_in(ask(engine, sampled(4, 2)));
    };
    EXPECT_GT(recycled_after(true), 0);
    EXPECT_EQ(recycled_after(false), 0);
}

TEST(Recycling, AWarmStartServesTheFirstAnswer) {
    SuccessorTable table = SuccessorTable::for_vocabulary(toy()->size());
    std::vector<float> logits(toy()->size());
    for (int round = 0; round < 4; ++round) {
        for (Token token = 0; token < 128; ++token) {
            letter_chain(Tokens{token}, logits);
            table.record(Tokens{token}, successors_in(logits));
        }
    }
    Engine warm = engine_for(letter_chain, {.speculation = {.warm_start = std::move(table)}});
    Engine cold = engine_for(letter_chain);
    const Answer answer = ask(warm, sampled(16, 1));
    const Answer expected = ask(cold, sampled(16, 1));
    EXPECT_EQ(answer.tokens, expected.tokens);
    EXPECT_GT(tokens_a_step(answer), 1.2 * tokens_a_step(expected));
}

TEST(Trees, TakeTheBranchThatAChainWouldHaveMissed) {
    const auto answer_with = [](bool trees) {
        const Script script = noise(7);
        auto decoder = std::make_unique<ScriptedDecoder>(toy(), script);
        decoder->token_share = 0.02;
        // Its second guess is the right one.
        const auto drafter = [script, calls = 0](TokenSpan tokens) mutable {
            std::vector<float> logits(toy()->size());
            script(tokens, logits);
            return calls++ % 2 == 0 ? Token{1} : Sampler{}.select(logits, 0);
        };
        Engine engine(std::move(decoder),
                      {.speculation = {.extra_drafter = drafting_with(drafter, 2), .trees = trees}});
        Request request = request_for("Hi", 100);
        request.sampling.bias.terms = {{toy_end, -100}};
        return ask(engine, request);
    };
    const Answer tree = answer_with(true);
    const Answer chain = answer_with(false);
    EXPECT_EQ(tree.tokens, chain.tokens);
    EXPECT_GT(tokens_a_step(tree), 2);
    EXPECT_LT(tokens_a_step(chain), 1.2);
}

}  // namespace
}  // namespace surefoot::testing
