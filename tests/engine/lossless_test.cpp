// Speculation changes the time, never the answer.
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "constraint/lark.h"
#include "engine/load.h"
#include "harness.h"
#include "model/context.h"
#include "support/scratch_folder.h"
#include "support/tiny_model.h"

namespace surefoot::testing {
namespace {

// A rule with no base case matches nothing, which the grammar's compiler does not notice.
constexpr const char* dead_ends = R"lark(start: item+ ";"
item: /[a-z]/ | /[A-Z]/ | /[0-9]/ | /[#$%&]/ dead
dead: dead "z")lark";

// Some first letters lead to a lexeme that can never end, or to more dictated text than the budget allows.
constexpr const char* traps = R"lark(start: /[a-z0-9]/+ ";" | /[A-F]/ "=" WORD "end" | /[G-H]/ /x{70000}/
WORD: /[a-z]+/)lark";

// Each letter adds to the lexer's work, and the budget runs out on some paths.
Request with_small_budget(Request request, std::size_t fuel) {
    const GrammarCompiler compiler(toy(), fuel);
    request.grammar =
        std::make_shared<const Matcher>(compiler.compile(lark_from_regex("[a-h]*a[a-h]{9}(;|[a-d]*b[a-h]{7}!)")));
    return request;
}

Request random_request(std::mt19937& random) {
    Request request = request_for("the name is Ada, 36", 1 + random() % 60);
    if (random() % 2 == 0) {
        request.sampling.sampler = {.temperature = 0.3F + static_cast<float>(random() % 10) / 8,
                                    .top_k = random() % 3 * 20,
                                    .top_p = random() % 2 == 0 ? 1 : 0.9F,
                                    .min_p = random() % 2 == 0 ? 0 : 0.05F,
                                    .seed = random()};
    }
    if (random() % 2 == 0) request.sampling.penalties = {.repeat = 1.3F, .presence = 0.5F, .frequency = 0.2F};
    if (random() % 2 == 0) request.sampling.bias.terms = {{toy_end, 0.2F}, {'"', 1}};
    if (random() % 4 == 0) request.stop = {"1", "e\""};
    if (random() % 5 == 0) request.logprobs = 2;
    if (random() % 4 == 0) request.reasoning = Reasoning{"<think>", "</think>", random() % 2 == 0, 1 + random() % 6};
    request.stream = random() % 2 == 0;
    switch (random() % 8) {
        case 0: return with_lark(request, lark_from_regex("(id [0-9]{1,3}, name [a-c]+; )+"));
        case 1:
            return with_schema(request, R"({"type": "object", "required": ["name", "ok"], "additionalProperties": false,
                "properties": {"name": {"type": "string", "maxLength": 5}, "age": {"enum": [1, 22]}, "ok": {"type": "boolean"}}})");
        case 2:
            return with_schema(
                request,
                R"({"type": "array", "uniqueItems": true, "minItems": 3, "maxItems": 4, "items": {"type": "integer", "minimum": 0, "maximum": 5}})");
        case 3: return with_lark(request, dead_ends);
        case 4: return with_small_budget(request, 20 + random() % 400);
        case 5: return with_lark(request, traps);
        default: return request;
    }
}

struct Transcript {
    Answer answer;
    std::vector<std::pair<Tokens, std::vector<float>>> calls;
};

Transcript run(Engine& engine, const Request& request, bool with_processor) {
    Transcript transcript;
    Hooks hooks;
    // It has state, so a call too many or out of order changes the answer.
    if (with_processor) {
        hooks.processor = [&](std::span<float> logits, TokenSpan sequence) {
            transcript.calls.emplace_back(Tokens(sequence.begin(), sequence.end()),
                                          std::vector(logits.begin(), logits.end()));
            logits[mix(transcript.calls.size()) % logits.size()] += 3;
        };
    }
    transcript.answer = ask(engine, request, hooks);
    return transcript;
}

TEST(Lossless, AnyDrafterGivesTheTokensFailuresAndProcessorCallsOfPlainDecoding) {
    Timings totals;
    std::map<ErrorCode, int> failures;
    std::size_t forks = 0;
    // --gtest_random_seed=N tries other cases.
    const auto first_seed = static_cast<std::uint32_t>(GTEST_FLAG_GET(random_seed)) * 1000;
    for (std::uint32_t seed = first_seed; seed < first_seed + 420; ++seed) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        std::mt19937 random(seed);
        const Request request = random_request(random);
        const bool with_processor = random() % 2 == 0;
        Decoder::Shape shape = ScriptedDecoder::roomy;
        shape.recurrent = shape.needs_checkpoints = random() % 3 == 0;
        Engine plain = engine_for(noise(seed), {.speculate = false}, shape);
        const Transcript expected = run(plain, request, with_processor);

        // Right, wrong, illegal, out of range or throwing, in proportions that vary with the seed.
        const std::uint32_t honesty = random() % 11;
        const auto drafter = [&](TokenSpan sequence) -> Token {
            const std::size_t position = sequence.size() - request.prompt.size();
            if (random() % 10 < honesty && position < expected.answer.tokens.size())
                return expected.answer.tokens[position];
            if (random() % 100 == 0) throw std::runtime_error("a hostile drafter");
            return random() % 8 == 0 ? static_cast<Token>(random()) : static_cast<Token>(random() % toy()->size());
        };
        const bool trees = random() % 4 != 0;
        auto decoder = std::make_unique<ScriptedDecoder>(toy(), noise(seed), shape);
        decoder->token_share = random() % 2 == 0 ? 0.2 : 0.02;
        decoder->on_forward = [&](std::span<const Decoder::Input> batch) {
            if (!BatchTree(batch).has_branches(batch.front().slot)) return;
            EXPECT_TRUE(trees && !shape.recurrent);
            ++forks;
        };
        Engine fast(std::move(decoder),
                    {.speculation = {.extra_drafter = drafting_with(drafter, 1 + random() % 3), .trees = trees}});
        const Transcript actual = run(fast, request, with_processor);

        ASSERT_EQ(actual.answer.last.error.has_value(), expected.answer.last.error.has_value());
        ASSERT_TRUE(actual.calls == expected.calls) << actual.calls.size() << " calls for " << expected.calls.size();
        ASSERT_EQ(actual.answer.tokens, expected.answer.tokens);
        ASSERT_EQ(actual.answer.reasoning + actual.answer.text, expected.answer.reasoning + expected.answer.text);
        ASSERT_EQ(actual.answer.last.finish, expected.answer.last.finish);
        if (const std::optional<Error>& error = expected.answer.last.error) {
            ASSERT_NE(error->code(), ErrorCode::Internal) << error->what();
            ASSERT_STREQ(actual.answer.last.error->what(), error->what());
            ++failures[error->code()];
            continue;
        }
        ASSERT_EQ(actual.calls.size(), with_processor ? actual.answer.tokens.size() : 0);
        totals += actual.answer.last.timings;
    }
    EXPECT_GT(totals.draft_n_accepted, 500U);
    EXPECT_GT(totals.draft_n - totals.draft_n_accepted, 500U);
    EXPECT_GT(forks, 500U);
    EXPECT_GT(totals.forced_n, 500U);
    EXPECT_GT(totals.retries, 0U);
    EXPECT_GT(failures[ErrorCode::NoToken], 5);
    EXPECT_GT(failures[ErrorCode::TooLarge], 5);
    EXPECT_GT(failures[ErrorCode::InvalidConstraint], 0);
}

TEST(Lossless, ADraftIntoADeadBranchDoesNotFailTheRequest) {
    for (const char* branch : {"A B\nA: /a+/\nB: /ab/", "dead\ndead: dead \"z\""}) {
        SCOPED_TRACE(branch);
        const Request request = with_lark(request_for("What is the capital of France?"),
                                          std::string(R"(start: "Paris" | "capital" )") + branch);
        Engine engine = engine_for(recite(toy(), "Paris"),
                                   {.speculation = {.extra_drafter = drafting_with([](TokenSpan) { return 'c'; })}});
        const Answer answer = ask(engine, request);
        EXPECT_EQ(answer.last.finish, Finish::Stop);
        EXPECT_EQ(answer.text, "Paris");
    }
}

std::unique_ptr<ScriptedDecoder> scripted(const std::shared_ptr<const Vocabulary>& vocabulary, const Script& script) {
    return std::make_unique<ScriptedDecoder>(vocabulary, script);
}

EngineOptions drafting_by(std::unique_ptr<Decoder> draft, const std::shared_ptr<const Vocabulary>& target,
                          bool same_ids) {
    EngineOptions options;
    options.speculation.draft_models.push_back(std::make_unique<DraftModel>(std::move(draft), target, same_ids));
    return options;
}

// `cost` is the draft model's time for a pass, as a part of the target's.
Answer with_draft_model(std::unique_ptr<ScriptedDecoder> target, std::unique_ptr<ScriptedDecoder> draft, bool same_ids,
                        const Request& request, double cost = 0.02) {
    draft->time = target->time;
    draft->pass_ms = cost * target->pass_ms;
    EngineOptions options = drafting_by(std::move(draft), target->vocabulary(), same_ids);
    Engine engine(std::move(target), std::move(options));
    return ask(engine, request);
}

TEST(DraftModel, SharesTheTargetsMaskAndRandomness) {
    Request request = with_lark(request_for("Hi", 40), lark_from_regex("[a-z]{40};"));
    request.sampling.sampler = {.temperature = 1.5F, .seed = 3};
    const Answer answer = with_draft_model(scripted(toy(), noise(1)), scripted(toy(), noise(1)), true, request);
    EXPECT_GT(std::ranges::count(answer.last.tokens, Origin::DraftModel, &Generated::origin) * 2,
              std::ssize(answer.tokens));
    Engine plain = engine_for(noise(1), {.speculate = false});
    EXPECT_EQ(answer.tokens, ask(plain, request).tokens);
}

TEST(DraftModel, AUselessOneIsSoonLeftAlone) {
    auto draft = scripted(toy(), noise(2));
    std::size_t passes = 0;
    draft->on_forward = [&](auto /*batch*/) { ++passes; };
    Request request = request_for("Hi", 150);
    request.sampling.bias.terms = {{toy_end, -100}};
    const Timings timings =
        with_draft_model(scripted(toy(), noise(1)), std::move(draft), true, request, 1).last.timings;
    EXPECT_GT(passes, 0U);
    EXPECT_LT(passes, 30U);
    EXPECT_EQ(timings.predicted_n, 150U);
}

TEST(DraftModel, ReadsALongPromptOverSeveralSteps) {
    auto target = scripted(toy(), noise(1));
    auto draft = scripted(toy(), noise(1));
    std::size_t in_step = 0;
    std::size_t most_in_step = 0;
    target->on_forward = [&](auto /*batch*/) { in_step = 0; };
    draft->on_forward = [&](auto batch) { most_in_step = std::max(most_in_step, in_step += batch.size()); };
    draft->time = target->time;
    draft->pass_ms = 0.01;
    Engine engine(std::move(target), drafting_by(std::move(draft), toy(), true));
    // The first answer earns it the time for the whole of the second prompt. It is right only once it has read all.
    for (const std::string& message : {std::string("Hi"), std::string(3000, 'x')}) {
        Request request = request_for(message, 60);
        request.sampling.bias.terms = {{toy_end, -100}};
        EXPECT_GT(ask(engine, request).last.timings.draft_n_accepted, 10U);
    }
    EXPECT_LE(most_in_step, 256U + 48U);
}

TEST(Lossless, UnpredictableTextGetsHardlyAnyDrafts) {
    Request request = request_for("Hi", 300);
    request.sampling.bias.terms = {{toy_end, -100}};
    Engine engine = engine_for(noise(1));
    const Timings timings = ask(engine, request).last.timings;
    // Each kind of guess is tried a few times before its acceptance rate is known.
    EXPECT_LT(timings.draft_n, 45U);
    EXPECT_LT(timings.predicted_ms, 1.02 * 300 * 10) << "plain decoding takes 10 ms a token";
}

// The scripted decoders throw when they are fed an id that they lack.
TEST(DraftModel, AnIdThatOnlyOneModelHasNeverReachesTheOther) {
    const auto padded = toy_vocabulary({"</th", "ink>", "ink>{", "pad1", "pad2"});
    const std::string text = "pad1 and pad2 and more";
    std::string warnings;
    set_log_sink([&](LogLevel /*level*/, std::string_view line) { warnings += line; });
    for (const auto& [ours, theirs] : {std::pair(toy(), padded), std::pair(padded, toy())}) {
        const Answer answer = with_draft_model(scripted(ours, recite(ours, text)),
                                               scripted(theirs, recite(theirs, text)), true, request_for("Hi"));
        EXPECT_EQ(answer.text, text);
    }
    set_log_sink(nullptr);
    EXPECT_EQ(warnings, "");
}

TEST(DraftModel, PassesTextBetweenDifferentVocabularies) {
    const auto other = toy_vocabulary({"Quick", " brown"}, {"<a>", "<b>"});
    const std::string text = "Quick brown foxes";
    const Answer answer = with_draft_model(scripted(toy(), recite(toy(), text)), scripted(other, recite(other, text)),
                                           false, request_for("Hi"));
    EXPECT_EQ(answer.text, text);
    EXPECT_GT(std::ranges::count(answer.last.tokens, Origin::DraftModel, &Generated::origin), 2);
}

class OnTinyModels : public ::testing::TestWithParam<TinyArchitecture> {
protected:
    std::unique_ptr<Engine> load(LoadOptions options) {
        options.threads = 1;
        options.context = 2048;
        options.clock = &clock_;
        return load_engine(model_, options);
    }

    Request request(const std::string& prompt, std::size_t max_tokens) const {
        Request result{.prompt = {model_->vocabulary()->encode(prompt)}, .max_tokens = max_tokens, .logprobs = 0};
        for (const Token end : model_->vocabulary()->end_tokens()) result.sampling.bias.terms.emplace_back(end, -100);
        return result;
    }

    static void expect_same_logits(const Answer& actual, const Answer& expected, bool exact) {
        ASSERT_EQ(actual.tokens, expected.tokens);
        for (std::size_t i = 0; i < actual.tokens.size(); ++i)
            EXPECT_NEAR(actual.last.tokens[i].logprob, expected.last.tokens[i].logprob, exact ? 0 : 0.02);
    }

    TickingClock clock_;
    ScratchFolder folder_;
    std::string path_ =
        write_tiny_model(folder_.path() / "m.gguf", {.architecture = GetParam(), .weights = TinyWeights::Q8_0});
    std::shared_ptr<const Model> model_ = std::make_shared<Model>(path_);
};

TEST_P(OnTinyModels, LogitsAfterRejectedDraftsMatchPlainDecoding) {
    Request asked = request("the first line of the prompt, longer than the window", 50);
    asked.sampling.sampler = {.temperature = 1, .seed = 5};
    const Answer expected = ask(*load({.speculate = false}), asked);
    std::mt19937 random(1);
    const auto drafter = [&](TokenSpan sequence) {
        return random() % 2 == 0 ? 77 : expected.tokens.at(sequence.size() - asked.prompt.size());
    };
    Engine engine(std::make_unique<Context>(model_, ContextOptions{.threads = 1, .clock = &clock_}),
                  {.speculation = {.extra_drafter = drafting_with(drafter, 2)}});
    const Answer answer = ask(engine, asked);
    expect_same_logits(answer, expected, engine.batch_invariant());
    EXPECT_GT(answer.last.timings.draft_n_accepted, 0U);
    EXPECT_GT(answer.last.timings.draft_n, answer.last.timings.draft_n_accepted);
}

TEST_P(OnTinyModels, ALaterTurnComputesOnlyItsNewTokens) {
    const auto engine = load({.spare_slots = 2, .speculate = false});
    Request turn = request("the first turn of a conversation, which is longer than the window", 12);
    for (int i = 0; i < 3; ++i) {
        const Answer earlier = ask(*engine, turn);
        ask(*engine, request("another client, in between", 5));
        const Tokens more = model_->vocabulary()->encode(" and the next turn");
        turn.prompt.tokens.insert(turn.prompt.tokens.end(), earlier.tokens.begin(), earlier.tokens.end());
        turn.prompt.tokens.insert(turn.prompt.tokens.end(), more.begin(), more.end());

        const Answer cached = ask(*engine, turn);
        EXPECT_EQ(cached.last.timings.prompt_n, more.size() + 1);
        expect_same_logits(cached, ask(*load({.speculate = false}), turn), engine->batch_invariant());
        EXPECT_EQ(ask(*engine, turn).last.timings.prompt_n, 1U) << "the same prompt again";
    }
    turn.use_cache = false;
    EXPECT_EQ(ask(*engine, turn).last.timings.cache_n, 0U);
}

TEST_P(OnTinyModels, ARefusedDraftModelIsExplainedOnceAndLeftOutUnlessTheUserInsists) {
    const std::string draft = write_tiny_model(folder_.path() / "d.gguf", {.tokenizer = TinyTokenizer::SentencePiece});
    std::vector<std::string> warnings;
    set_log_sink([&](LogLevel level, std::string_view line) {
        if (level == LogLevel::Warning) warnings.emplace_back(line);
    });
    const Answer refused = ask(*load({.draft = draft}), request("the name", 10));
    const Answer insisted = ask(*load({.draft = draft, .draft_anyway = true}), request("the name", 10));
    set_log_sink(nullptr);
    ASSERT_EQ(warnings.size(), 1U);
    EXPECT_TRUE(contains(warnings[0], "draft_anyway")) << warnings[0];
    EXPECT_EQ(refused.last.timings.draft_model_ms, 0);
    EXPECT_GT(insisted.last.timings.draft_model_ms, 0);
    EXPECT_EQ(insisted.tokens, refused.tokens);
}

INSTANTIATE_TEST_SUITE_P(Architectures, OnTinyModels,
                         ::testing::Values(TinyArchitecture::Llama, TinyArchitecture::SlidingWindow,
                                           TinyArchitecture::Mamba, TinyArchitecture::Hybrid));

}  // namespace
}  // namespace surefoot::testing
