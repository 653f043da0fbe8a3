#include <gtest/gtest.h>

#include <future>
#include <random>
#include <thread>

#include "harness.h"
#include "support/expect_error.h"

namespace surefoot::testing {
namespace {

Request endless(const std::string& message, std::size_t max_tokens) {
    Request request = request_for(message, max_tokens);
    request.sampling.bias.terms = {{toy_end, -100}};
    return request;
}

Tokens alone(const Request& request) {
    Engine engine = engine_for(noise(1), {.speculate = false});
    return ask(engine, request).tokens;
}

// A scheduler that is stepped by hand, with the size of each batch on record.
struct Rig {
    explicit Rig(Decoder::Shape shape = ScriptedDecoder::roomy, std::size_t parallel = 4)
        : decoder(toy(), noise(1), shape), scheduler(decoder, nullptr, parallel) {
        decoder.on_forward = [this](auto batch) { batches.push_back(batch.size()); };
    }

    Answer& add(Request request, std::function<bool()> cancelled = {},
                std::function<void(std::span<float>, TokenSpan)> processor = {}) {
        request.stream = true;
        Answer& answer = answers.emplace_back();
        scheduler.add({Sequence(std::make_shared<Request>(request), toy(), decoder.shape().length),
                       std::move(processor), std::move(cancelled),
                       [&answer](Update update) {
                           for (const Generated& token : update.tokens) answer.tokens.push_back(token.token);
                           answer.last = std::move(update);
                       },
                       group});
        return answer;
    }

    void finish() {
        while (scheduler.running() + scheduler.waiting() > 0) scheduler.advance();
    }

    ScriptedDecoder decoder;
    Scheduler scheduler;
    std::vector<std::size_t> batches;
    std::list<Answer> answers;
    const void* group = nullptr;  // of the jobs that are added next
};

TEST(Scheduler, RunsRequestsInOneBatchAndQueuesTheRest) {
    Rig rig(ScriptedDecoder::roomy, 3);
    for (const char* message : {"a", "b", "c", "d"}) rig.add(endless(message, 10));
    rig.finish();
    EXPECT_EQ(rig.batches.size(), 20U);
    EXPECT_EQ(rig.batches[5], 3U);
    EXPECT_EQ(rig.answers.back().tokens, alone(endless("d", 10)));
}

TEST(Scheduler, TimesThePromptAndTheAnswerButNotTheQueue) {
    Rig rig(ScriptedDecoder::roomy, 1);
    rig.add(endless("a", 7));
    const Answer& second = rig.add({.prompt = {Tokens(11, 'x')}, .sampling = endless("", 1).sampling, .max_tokens = 5});
    rig.finish();
    // A pass takes 10 ms, and 2 ms for each further token. The prompt's pass gives the first token.
    EXPECT_NEAR(second.last.timings.prompt_ms, 30, 1e-6);
    EXPECT_NEAR(second.last.timings.predicted_ms, 40, 1e-6);
}

TEST(Scheduler, ALongPromptDoesNotStallOthers) {
    Rig rig;
    const Answer& talker = rig.add(endless("a", 100));
    rig.scheduler.advance();
    const Answer& reader = rig.add(endless(std::string(2000, 'x'), 1));
    const Answer& brief = rig.add(endless(std::string(40, 'y'), 1));
    for (int i = 0; i < 3; ++i) rig.scheduler.advance();
    EXPECT_EQ(talker.tokens.size(), 4U);
    EXPECT_TRUE(brief.last.finish);
    EXPECT_FALSE(reader.last.finish);
    EXPECT_LE(std::ranges::max(rig.batches), 65U + 16U);
}

TEST(Scheduler, RequestsThatArriveTogetherComputeTheirCommonPrefixOnce) {
    for (const bool recurrent : {false, true}) {
        Decoder::Shape shape = ScriptedDecoder::roomy;
        shape.recurrent = shape.needs_checkpoints = recurrent;
        Rig rig(shape);
        for (int i = 0; i < 3; ++i) rig.add(endless(std::string(600, 's'), 5));
        rig.finish();
        EXPECT_EQ(rig.answers.back().last.timings.prompt_n, 1U);
    }
}

TEST(Scheduler, AChoiceThatWaitsForItsSiblingsPrefillLetsOthersPass) {
    Rig rig;
    rig.group = &rig;
    rig.add(endless(std::string(2000, 'x'), 5));
    const Answer& second = rig.add(endless(std::string(2000, 'x'), 5));
    rig.group = nullptr;
    const Answer& brief = rig.add(endless("b", 2));
    for (int i = 0; i < 2; ++i) rig.scheduler.advance();
    EXPECT_TRUE(brief.last.finish);
    rig.finish();
    EXPECT_EQ(second.last.timings.prompt_n, 1U);
}

TEST(Scheduler, AJobThatWaitsForCellsIsPassedEightTimesAndThenServed) {
    Rig rig({.slots = 4, .length = 400, .cells = 400, .batch = 512, .outputs = 8});
    rig.add(endless("a", 6));
    const Answer& large = rig.add(endless(std::string(380, 'x'), 2));
    // Small jobs overlap without end, so the cache never empties by itself.
    for (int i = 0; i < 100 && !large.last.finish; ++i) {
        rig.add(endless("b", 6));
        rig.scheduler.advance();
    }
    EXPECT_TRUE(large.last.finish);
    EXPECT_EQ(std::ranges::count_if(rig.answers, [](const Answer& answer) { return answer.tokens.size() == 6; }),
              1 + 8);
}

TEST(Engine, TheChoicesOfOneRequestTakeTurnsWithOtherRequests) {
    std::promise<void> release;
    std::string order;
    auto decoder = std::make_unique<ScriptedDecoder>(toy(), noise(1));
    decoder->on_forward = [&order, released = release.get_future().share()](auto batch) {
        released.wait();
        order += static_cast<char>(batch[0].token);
    };
    Engine engine(std::move(decoder), {.speculate = false});
    const auto named = [](Token name) { return Request{.prompt = {Tokens{name}}, .max_tokens = 1}; };
    Ticket first = engine.submit({named('0')});
    Ticket many = engine.submit({named('a'), named('b'), named('c')});
    Ticket pair = engine.submit({named('x'), named('y')});
    Ticket single = engine.submit({named('1')});
    release.set_value();
    for (Ticket* ticket : {&first, &many, &pair, &single}) collect(*ticket);
    EXPECT_EQ(order, "0ax1byc");
}

TEST(Scheduler, ARecurrentModelLearnsWhereASharedSystemPromptEnds) {
    Decoder::Shape shape = ScriptedDecoder::roomy;
    shape.recurrent = shape.needs_checkpoints = true;
    Rig rig(shape);
    for (const char* question : {"a", "b", "c"}) {
        rig.add(endless(std::string(100, 's') + question, 5));
        rig.finish();
    }
    EXPECT_EQ(rig.answers.back().last.timings.cache_n, 100U);
}

TEST(Scheduler, ACancelledRequestFreesItsSlotWithinAStep) {
    Rig rig(ScriptedDecoder::roomy, 1);
    bool gone = false;
    const Answer& first = rig.add(endless("a", 100), [&] { return gone; });
    const Answer& second = rig.add(endless("b", 100));
    rig.scheduler.advance();
    gone = true;
    rig.scheduler.advance();
    EXPECT_EQ(first.last.finish, Finish::Cancelled);
    EXPECT_EQ(first.tokens.size(), 1U);
    EXPECT_EQ(second.tokens.size(), 1U);
}

TEST(Scheduler, OneFailureTouchesNoOtherRequest) {
    Rig rig;
    const Answer& failing = rig.add(endless("a", 20), {}, [](auto /*logits*/, TokenSpan sequence) {
        if (sequence.size() > 16) throw std::runtime_error("my processor broke");
    });
    const Answer& healthy = rig.add(endless("b", 20));
    rig.finish();
    ASSERT_TRUE(failing.last.error);
    EXPECT_NE(std::string(failing.last.error->what()).find("my processor broke"), std::string::npos);
    EXPECT_EQ(healthy.tokens, alone(endless("b", 20)));
}

TEST(Scheduler, WhenTheCacheFillsRequestsTakeTurnsAndKeepTheirAnswers) {
    Rig rig({.slots = 4, .length = 400, .cells = 400, .batch = 64, .outputs = 8});
    for (const char* message : {"a", "b", "c", "d", "e"}) rig.add(endless(message, 300));
    rig.finish();
    const char* message = "abcde";
    for (const Answer& answer : rig.answers) EXPECT_EQ(answer.tokens, alone(endless(std::string(1, *message++), 300)));
}

TEST(Engine, TheNextTurnHitsTheCacheAfterADraftRanPastTheEnd) {
    for (const bool recurrent : {false, true}) {
        Decoder::Shape shape = ScriptedDecoder::roomy;
        shape.recurrent = shape.needs_checkpoints = recurrent;
        const Request first = request_for(std::string(100, 'x'));
        const auto overshoot = [&](TokenSpan sequence) {
            return Token{"Yes, and so on and on"[(sequence.size() - first.prompt.size()) % 20]};
        };
        Engine engine =
            engine_for(recite(toy(), "Yes"), {.speculation = {.extra_drafter = drafting_with(overshoot)}}, shape);
        const Answer answer = ask(engine, first);
        ASSERT_GT(answer.last.timings.draft_n, answer.last.timings.draft_n_accepted);

        Request second = first;
        second.prompt.tokens.insert(second.prompt.tokens.end(), answer.tokens.begin(), answer.tokens.end());
        EXPECT_GE(ask(engine, second).last.timings.cache_n, first.prompt.size() + (recurrent ? 0 : 4) - 1);
    }
}

TEST(Engine, AFullQueueRefusesAtOnceAndShutdownAnswersEveryone) {
    std::promise<void> release;
    auto decoder = std::make_unique<ScriptedDecoder>(toy(), noise(1));
    decoder->on_forward = [released = release.get_future().share()](auto /*batch*/) { released.wait(); };
    auto engine = std::make_unique<Engine>(std::move(decoder), EngineOptions{.queue = 1});
    Ticket running = engine->submit({endless("a", 4000)});
    Ticket waiting = engine->submit({endless("b", 4000)});
    EXPECT_ERROR(engine->submit({endless("c", 1)}), Busy, "queue is full");
    release.set_value();
    engine.reset();
    EXPECT_TRUE(collect(running).last.finish);
    EXPECT_TRUE(collect(waiting).last.finish);
}

TEST(Engine, ServesManyThreadsThatComeAndGo) {
    Engine engine = engine_for(noise(1), {.parallel = 3});
    const Request constrained = with_schema(request_for("c", 30), R"({"type": "array", "items": {"type": "boolean"}})");
    const std::vector<Request> requests{endless("a", 20), endless(std::string(300, 'b'), 5), constrained};
    const std::vector<Tokens> expected{alone(requests[0]), alone(requests[1]), alone(requests[2])};
    std::vector<std::jthread> clients;
    for (std::uint32_t seed = 0; seed < 8; ++seed) {
        clients.emplace_back([&, seed] {
            std::mt19937 random(seed);
            for (int i = 0; i < 15; ++i) {
                const std::size_t which = random() % requests.size();
                Ticket ticket = engine.submit({requests[which]});
                engine.stats();
                if (random() % 4 == 0) continue;
                EXPECT_EQ(collect(ticket).tokens, expected[which]);
            }
        });
    }
    clients.clear();
    while (engine.stats().running + engine.stats().waiting > 0) std::this_thread::yield();
    ask(engine, requests[0]);
    const EngineStats stats = engine.stats();
    EXPECT_EQ(stats.completed + stats.cut_short + stats.cancelled, 121U);
}

// The first request is held in its constraint until a neighbour has been served from start to end.
void expect_to_hold_up_nobody(const std::function<Request(std::function<void()>)>& held_request) {
    Engine engine = engine_for(recite(toy(), "[1]"), {.parallel = 2});
    std::promise<void> entered;
    std::promise<void> released;
    std::once_flag once;
    const Request held = held_request([&] {
        std::call_once(once, [&] {
            entered.set_value();
            released.get_future().wait();
        });
    });
    // It comes with a second choice, so that it is not alone.
    Request companion = request_for("Hi", 50);
    companion.sampling.bias.terms = {{toy_end, -100}};
    Ticket ticket = engine.submit({held, companion});
    entered.get_future().wait();
    EXPECT_EQ(ask(engine, request_for("Hello")).text, "[1]");
    released.set_value();
    std::string text;
    while (const std::optional<Update> update = ticket.next()) text += update->choice == 0 ? update->text : "";
    EXPECT_EQ(text, "[1]");
}

TEST(Scheduler, ASlowValidationHoldsUpNobodyElse) {
    expect_to_hold_up_nobody([](const std::function<void()>& hold) {
        Request request = with_lark(request_for("Hi"), R"(start: "[" /[0-9]/ "]")");
        request.check = [hold](std::string_view /*answer*/) -> std::optional<Violation> {
            hold();
            return std::nullopt;
        };
        return request;
    });
}

TEST(Scheduler, ASlowMaskHoldsUpNobodyElse) {
    expect_to_hold_up_nobody([](const std::function<void()>& hold) {
        std::vector<Vocabulary::Entry> entries;
        for (Token token = 0; toy()->contains(token); ++token)
            entries.push_back({toy()->piece(token), toy()->is_control(token), toy()->is_end(token)});
        // A mask has dictated text encoded. The first time that takes 0.1 s of CPU; the next time it is held.
        const auto encoder = [hold, calls = std::make_shared<int>()](std::string_view text, bool /*at_start*/) {
            if (text.ends_with("[") && ++*calls == 1) {
                for (const std::clock_t start = std::clock(); std::clock() - start < CLOCKS_PER_SEC / 10;) {
                }
            } else if (*calls > 0) {
                hold();
            }
            return toy()->encode(text);
        };
        const GrammarCompiler compiler(std::make_shared<const Vocabulary>(entries, encoder, Vocabulary::Framing{}));
        Request request = request_for("Hi");
        request.grammar = std::make_shared<const Matcher>(compiler.compile(R"(start: "[" /[0-9]/ "]")"));
        return request;
    });
}

}  // namespace
}  // namespace surefoot::testing
