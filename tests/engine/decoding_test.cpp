#include <gtest/gtest.h>

#include <cmath>
#include <thread>

#include "base/text.h"
#include "constraint/lark.h"
#include "harness.h"
#include "support/expect_error.h"

namespace surefoot::testing {
namespace {

// Runs plainly and with perfect drafts, and requires the same answer.
Answer both_ways(const Script& script, const Request& request) {
    Engine plain = engine_for(script, {.speculate = false});
    Engine fast = engine_for(script, {.speculation = {.extra_drafter = oracle_of(script)}});
    const Answer expected = ask(plain, request);
    Answer answer = ask(fast, request);
    EXPECT_EQ(answer.tokens, expected.tokens);
    EXPECT_EQ(answer.reasoning + "|" + answer.text, expected.reasoning + "|" + expected.text);
    EXPECT_EQ(answer.last.finish, expected.last.finish);
    return answer;
}

Answer saying(const std::string& text, const Request& request) { return both_ways(recite(toy(), text), request); }

std::string error_of(const Answer& answer, ErrorCode code) {
    return answer.last.error && answer.last.error->code() == code ? answer.last.error->what() : "";
}

constexpr const char* record = R"({"type": "object", "required": ["reasoning", "answer"], "additionalProperties": false,
    "properties": {"reasoning": {"type": "string"}, "answer": {"type": "integer"}}})";

TEST(Decoding, EndsAtTheEndOfTheTurnOrAtALimit) {
    EXPECT_EQ(saying("Hello.", request_for("Hi")).last.finish, Finish::Stop);
    const Answer cut = saying("Hello.", request_for("Hi", 3));
    EXPECT_EQ(cut.text, "Hel");
    EXPECT_EQ(cut.last.finish, Finish::Length);

    Engine small = engine_for(recite(toy(), "Hello."), {}, {.length = 15, .cells = 15, .batch = 15, .outputs = 15});
    EXPECT_EQ(ask(small, request_for("Hi")).text, "He");
    EXPECT_ERROR(small.submit({request_for("Hi there")}), ContextOverflow, "holds 15");
    EXPECT_ERROR(small.submit({Request{.prompt = {{99999}}}}), InvalidInput, "99999");
}

TEST(Decoding, AStopStringIsNeverStreamedEvenInPart) {
    Request request = request_for("Hi");
    request.stream = true;
    request.stop = {"END", "zzz"};
    EXPECT_EQ(saying("one EN two END three", request).text, "one EN two ");
    EXPECT_EQ(saying("one EN", request).text, "one EN");
}

TEST(Decoding, TheStopStringThatEndedAnAnswerIsNamed) {
    Request request = request_for("Hi");
    request.stop = {"three", "END", "zzz"};
    EXPECT_EQ(saying("one END three", request).last.stop_string, "END");
    EXPECT_EQ(saying("one EN", request).last.stop_string, "");
}

TEST(Decoding, EveryChunkIsValidUtf8) {
    Request request = request_for("Hi");
    request.stream = true;
    Engine engine = engine_for(recite(toy(),
                                      "a\xE2\x82\xAC\xFF"
                                      "b\xF0\x9F"),
                               {.speculate = false});
    EXPECT_EQ(ask(engine, request).chunks, (std::vector<std::string>{"a", "€", "\uFFFD", "b", "\uFFFD"}));
}

TEST(Decoding, ForcedTokensTakeNoStepsOfTheirOwn) {
    const Request request = with_lark(request_for("Hi"), R"(start: "It is " ("A" | "B") ", and that is final.")");
    Engine fast = engine_for(noise(1));
    const Timings timings = ask(fast, request).last.timings;
    EXPECT_EQ(timings.steps, 1U);
    EXPECT_EQ(timings.forced_n, timings.predicted_n - 1);

    Engine plain = engine_for(noise(1), {.speculate = false});
    EXPECT_EQ(ask(plain, request).last.timings.steps, timings.predicted_n);
}

TEST(Decoding, AStopStringOrTheLimitInsideForcedTokensStopsThere) {
    Request request = with_lark(request_for("Hi", 4), lark_from_choices({"abcdefgh"}));
    const Answer limited = both_ways(noise(1), request);
    EXPECT_EQ(limited.text, "abcd");
    EXPECT_EQ(limited.last.finish, Finish::Length);

    request.max_tokens = 8;
    EXPECT_EQ(both_ways(noise(1), request).last.finish, Finish::Stop) << "the answer is whole";
    request.stop = {"ef"};
    const Answer stopped = both_ways(noise(1), request);
    EXPECT_EQ(stopped.text, "abcd");
    EXPECT_EQ(stopped.last.timings.predicted_n, 6U);
    EXPECT_EQ(stopped.last.finish, Finish::Length) << "what is left breaks the constraint";

    request = with_lark(request, lark_from_regex("[a-z]+"));
    EXPECT_EQ(saying("abcdefgh", request).last.finish, Finish::Stop) << "what is left satisfies this one";
}

TEST(Decoding, JsonEndsAndKeepsItsOrderEvenIfTheModelLovesWhitespace) {
    const Script blank = [](TokenSpan /*sequence*/, std::span<float> logits) {
        std::ranges::fill(logits, 0);
        logits['"'] = 9;
        logits['}'] = logits[toy_end] = 4;
        logits[' '] = logits['\n'] = logits['\t'] = 5;
    };
    const Answer answer = both_ways(blank, with_schema(request_for("Hi"), record));
    EXPECT_EQ(answer.last.finish, Finish::Stop);
    EXPECT_TRUE(answer.text.starts_with(R"({"reasoning": "", "answer": )")) << answer.text;
}

TEST(Decoding, AGrammarThatCannotRollBackRunsWithoutDrafts) {
    const Answer answer =
        saying("abcdefgh", with_lark(request_for("Hi"), "start: word \"!\"\nword[max_tokens=3]: /[a-z]+/"));
    EXPECT_EQ(answer.text, "abc!");
    EXPECT_EQ(answer.last.timings.draft_n, 0U);
}

TEST(Decoding, LogProbabilitiesAreTheModelsOwnAlsoForForcedTokens) {
    Request request = with_lark(request_for("Hi"), lark_from_choices({"xy"}));
    request.logprobs = 2;
    request.sampling.bias.terms = {{'x', 5}};
    Engine engine = engine_for([](TokenSpan /*sequence*/, std::span<float> logits) {
        std::ranges::fill(logits, masked);
        logits['a'] = std::log(5.0F);
        logits['x'] = std::log(3.0F);
        logits['y'] = logits[toy_end] = 0;
    });
    const std::vector<Generated> tokens = ask(engine, request).last.tokens;
    ASSERT_EQ(tokens.size(), 3U);
    EXPECT_NEAR(std::exp(tokens[0].logprob), 0.3, 1e-5);
    EXPECT_NEAR(std::exp(tokens[1].logprob), 0.1, 1e-5);
    EXPECT_EQ(tokens[1].alternatives.at(0).token, 'a');
    EXPECT_NEAR(std::exp(tokens[1].alternatives.at(1).score), 0.3, 1e-5);
}

TEST(Processors, RunAfterPenaltiesAndBiasAndBeforeTheConstraint) {
    Request request = with_lark(request_for("a", 1), lark_from_regex("[bc]+"));
    request.sampling = {.penalties = {.repeat = 2}, .bias = {{{'a', 1}}}};
    Engine engine = engine_for([](TokenSpan /*sequence*/, std::span<float> logits) { std::ranges::fill(logits, 8); });
    const auto processor = [&](std::span<float> logits, TokenSpan sequence) {
        EXPECT_TRUE(std::ranges::equal(sequence, request.prompt.tokens));
        EXPECT_EQ(logits['a'], 5);
        logits['z'] = 100;
        logits['b'] = masked;
    };
    EXPECT_EQ(ask(engine, request, {.processor = processor}).text, "c");
}

TEST(Processors, MaskingEverythingOrANaNIsATypedError) {
    Engine engine = engine_for(noise(1));
    const auto filling = [&](float value) {
        return ask(engine, request_for("Hi"),
                   {.processor = [value](std::span<float> logits, TokenSpan) { std::ranges::fill(logits, value); }});
    };
    EXPECT_NE(error_of(filling(masked), ErrorCode::NoToken), "");
    EXPECT_NE(error_of(filling(std::nanf("")), ErrorCode::InvalidLogits), "");
}

TEST(Processors, ArePassedForEachCallWhileTheSequenceStaysAValue) {
    ScriptedDecoder decoder(toy(), recite(toy(), "abc"));
    Sequence sequence(std::make_shared<Request>(with_lark(request_for("Hi"), lark_from_regex("[a-z]+"))), toy(), 100);
    EXPECT_EQ(generate_next_token(decoder, 0, sequence), 'a');
    Sequence fork = sequence;
    EXPECT_EQ(
        generate_next_token_with(decoder, 0, sequence, [](std::span<float> logits, TokenSpan) { logits['q'] = 99; }),
        'q');
    std::thread([&, moved = std::move(fork)]() mutable {
        EXPECT_EQ(generate_next_token_with(decoder, 0, moved, NoLogitsProcessor{}), 'b');
        EXPECT_EQ(generate_next_token(decoder, 1, moved), 'c');
        EXPECT_EQ(generate_next_token(decoder, 0, moved), toy_end);
        EXPECT_ERROR(generate_next_token(decoder, 0, moved), InvalidInput, "finished");
    }).join();
}

Request thinking(Request request, bool started, std::optional<std::size_t> budget = {}) {
    request.reasoning = Reasoning{"<think>", "</think>", started, budget};
    request.stream = true;
    return request;
}

TEST(Reasoning, IsFreeAndTheConstraintStartsWhereItEnds) {
    const std::string json = R"({"reasoning": "r", "answer": 7})";
    for (const char* gap : {"", "\n\n"}) {
        const Answer answer = saying("<think>\nno {json} </th here\n</think>" + (gap + json),
                                     thinking(with_schema(request_for("Hi"), record), false));
        EXPECT_EQ(answer.reasoning, "no {json} </th here");
        EXPECT_EQ(answer.text, json);
    }
    EXPECT_EQ(saying(json, thinking(with_schema(request_for("Hi"), record), false)).text, json)
        << "it may skip thinking";
    EXPECT_EQ(saying("<thin air", thinking(request_for("Hi"), false)).text, "<thin air");
    EXPECT_EQ(saying("<t", thinking(request_for("Hi"), false)).text, "<t");
}

TEST(Reasoning, TokensAfterItsEndAreMaskedEvenInsideADraft) {
    const Answer answer =
        saying("hm</think>Sure, here: yes", thinking(with_lark(request_for("Hi"), lark_from_choices({"yes"})), true));
    EXPECT_EQ(answer.reasoning + "|" + answer.text, "hm|yes");
    EXPECT_GT(answer.last.timings.draft_n_accepted, 2U);
    EXPECT_EQ(saying("hm</think>{", thinking(with_lark(request_for("Hi"), lark_from_choices({"yes"})), true)).text,
              "yes");
}

TEST(Reasoning, ABudgetClosesItAndTheTurnCannotEndWithoutTheAnswer) {
    const Request request = with_lark(request_for("Hi"), lark_from_choices({"yes"}));
    const Answer answer = saying("abcdefghij", thinking(request, true, 4));
    EXPECT_EQ(answer.reasoning + "|" + answer.text, "abcd|yes");
    const Answer endless = saying("ab", thinking(request, true));
    EXPECT_EQ(endless.last.finish, Finish::Length);
}

constexpr const char* distinct =
    R"({"type": "array", "uniqueItems": true, "minItems": 2, "maxItems": 2, "items": {"type": "string", "pattern": "^[a-z]$"}})";

TEST(Retry, WritesTheOffendingValueAgainFromTheCache) {
    const Answer answer = saying(R"(["a", "a"])", with_schema(request_for("Hi"), distinct));
    EXPECT_EQ(answer.text, R"(["a", "b"])");
    EXPECT_EQ(answer.last.finish, Finish::Stop);
    EXPECT_EQ(answer.last.timings.retries, 1U);

    auto decoder = std::make_unique<ScriptedDecoder>(toy(), recite(toy(), R"(["a", "a"])"));
    std::size_t fed = 0;
    decoder->on_forward = [&](auto batch) { fed += batch.size(); };
    Engine engine(std::move(decoder), {.speculate = false});
    ask(engine, with_schema(request_for(std::string(300, 'x')), distinct));
    EXPECT_LT(fed, 340U);
}

TEST(Retry, GivesUpAfterItsBudgetAndNamesThePlace) {
    Request request = with_lark(request_for("Hi"), lark_from_regex("[a-z]{3}"));
    std::set<std::string> attempts;
    request.check = [&](std::string_view text) {
        attempts.emplace(text);
        return Violation{.message = "/code breaks pattern", .end = 3};
    };
    Engine engine = engine_for(noise(1));
    EXPECT_TRUE(contains(error_of(ask(engine, request), ErrorCode::InvalidAnswer), "9 attempts: /code breaks pattern"));
    EXPECT_EQ(attempts.size(), limits::retries + 1);
}

TEST(Retry, NeverTakesBackWhatAStreamOrAProcessorHasSeen) {
    Engine engine = engine_for(recite(toy(), R"(["a", "a"])"), {.speculate = false});
    Request request = with_schema(request_for("Hi"), distinct);
    EXPECT_TRUE(contains(error_of(ask(engine, request, {.processor = [](auto, auto) {}}), ErrorCode::InvalidAnswer),
                         "uniqueItems"));
    request.stream = true;
    EXPECT_TRUE(contains(error_of(ask(engine, request), ErrorCode::InvalidAnswer), "uniqueItems"));
    request.settled = [](std::string_view text) { return std::min<std::size_t>(text.size(), 4); };
    EXPECT_EQ(ask(engine, request).text, R"(["a", "b"])");
}

}  // namespace
}  // namespace surefoot::testing
