// Requests: streams, time-outs, cancelling, processors, and many threads. Nothing here depends on a clock: a processor
// holds the engine still where a test needs that.
#include <atomic>
#include <cmath>
#include <future>
#include <span>
#include <thread>

#include "base/json.h"
#include "capi/harness.h"

namespace surefoot::testing {
namespace {

using namespace std::chrono_literals;
using Requests = WithModels;

const std::string streams = R"(, "stream": true)";

std::string text_of(const std::string& json) { return Json::parse(json)["choices"][0]["text"]; }

// Stops the engine inside one call of a processor.
class Hold {
public:
    Processor at(int call) {
        return [this, call](Span<float> logits, Span<const Token> tokens) {
            always(byte_token('a'))(logits, tokens);
            if (++calls != call) return;
            reached_.set_value();
            released_.get_future().wait();
        };
    }
    void wait() { reached_.get_future().wait(); }
    void release() { released_.set_value(); }

    std::atomic<int> calls = 0;

private:
    std::promise<void> reached_;
    std::promise<void> released_;
};

TEST_F(Requests, ChunksAddUpToTheResponse) {
    const Engine engine = load(write());
    Request whole = engine.completion(completion_of(30));
    EXPECT_EQ(whole.next(), std::nullopt);
    Request request = engine.completion(completion_of(30, streams));
    EXPECT_EQ(text_of(request.response()), text_of(whole.response()));
    std::string joined;
    while (const auto chunk = request.next()) joined += text_of(*chunk);
    EXPECT_EQ(joined, text_of(request.response()));
    request.cancel();
    EXPECT_EQ(request.next(), std::nullopt);
}

TEST_F(Requests, AChatKeepsItsSchema) {
    const std::string response = load(write())
                                     .chat(R"({"messages": [{"role": "user", "content": "hi"}],
                                               "json_schema": {"enum": ["yes", "no"]}})")
                                     .response();
    const Json answer = Json::parse(response)["choices"][0]["message"]["content"];
    EXPECT_TRUE(answer == "\"yes\"" || answer == "\"no\"") << response;
}

TEST_F(Requests, ABadBodyIsRefusedWithItsField) {
    const Engine engine = load(write(), {.context = 16});
    EXPECT_FAILURE(engine.chat("{"), "invalid_argument", "body_json");
    EXPECT_STREQ(surefoot_last_error_param(), "");
    EXPECT_FAILURE(engine.completion(completion_of(1, R"(, "mirostat": 2)")), "unsupported", "mirostat");
    EXPECT_STREQ(surefoot_last_error_param(), "mirostat");
    EXPECT_FAILURE(engine.completion(R"({"prompt": "a", "json_schema": false})"), "invalid_constraint", "json_schema");
    EXPECT_FAILURE(engine.completion(R"({"prompt": "qqqqqqqqqqqqqqqqqqqq"})"), "context_overflow", "engine's context");
    EXPECT_FAILURE(engine.chat(std::string(17 << 20, ' ')), "too_large", "16 MiB");
    char* text = nullptr;
    EXPECT_EQ(surefoot_request_next(engine.completion(completion_of(1)).handle(), -2, &text),
              SUREFOOT_INVALID_ARGUMENT);
}

TEST_F(Requests, AProcessorSeesEachTokenOnceInOrder) {
    std::vector<std::size_t> lengths;
    const auto processor = [&](std::span<float> logits, std::span<const Token> tokens) {
        lengths.push_back(tokens.size());
        logits[static_cast<std::size_t>(tokens.back()) + 1] = 1e9F;
    };
    const std::string body = R"({"max_tokens": 4, "prompt": [1, )" + std::to_string(byte_token('a')) + "]}";
    EXPECT_EQ(text_of(load(write()).completion(body, processor).response()), "bcde");
    EXPECT_EQ(lengths, (std::vector<std::size_t>{2, 3, 4, 5}));
}

TEST_F(Requests, AProcessorCanFailItsRequestAndNoOther) {
    const Engine engine = load(write(), {.parallel = 3});
    const std::string expected = text_of(engine.completion(completion_of(20)).response());
    Request bystander = engine.completion(completion_of(20));
    int calls = 0;
    Request request = engine.completion(completion_of(20, R"(, "n": 2)"), [&](auto, auto) {
        if (++calls == 3) throw std::range_error("mine");
    });
    EXPECT_THROW(request.response(), std::range_error);
    EXPECT_STREQ(surefoot_last_error(), "the logits processor returned 1");
    EXPECT_THROW(request.next(), std::range_error);
    EXPECT_EQ(text_of(bystander.response()), expected);
    EXPECT_EQ(calls, 3);

    const auto filled_with = [&](float value) {
        return engine.completion(completion_of(4), [=](auto logits, auto) { std::ranges::fill(logits, value); });
    };
    EXPECT_FAILURE(filled_with(-INFINITY).response(), "no_token", "");
    EXPECT_FAILURE(filled_with(NAN).response(), "invalid_logits", "NaN");
}

TEST_F(Requests, ATimeOutLosesNothing) {
    Hold hold;
    Request request = load(write()).completion(completion_of(4, streams), hold.at(2));
    hold.wait();
    EXPECT_FAILURE(request.response(1ms), "timed_out", "");
    EXPECT_EQ(text_of(request.next(0ms).value()), "a");
    EXPECT_FAILURE(request.next(0ms), "timed_out", "");
    hold.release();
    EXPECT_EQ(text_of(request.response()), "aaaa");
}

TEST_F(Requests, CancellingKeepsEarlierChunksAndWakesTheWaiter) {
    Hold hold;
    const Engine engine = load(write());
    Request request = engine.completion(completion_of(1000, streams), hold.at(3));
    hold.wait();
    auto waiter = std::async(std::launch::async, [&] {
        std::string failure;
        do failure = failure_of([&] { request.response(); });
        while (failure.starts_with("wrong_order"));
        return failure;
    });
    // A second call is refused once the first is under way.
    while (!failure_of([&] { request.response(0ms); }).starts_with("wrong_order")) std::this_thread::yield();
    request.cancel();
    hold.release();
    EXPECT_TRUE(waiter.get().starts_with("cancelled"));
    for (int chunk = 0; chunk < 3; ++chunk) EXPECT_EQ(text_of(request.next().value()), "a");
    EXPECT_FAILURE(request.next(), "cancelled", "");
    EXPECT_FAILURE(request.next(), "cancelled", "");
    EXPECT_EQ(hold.calls, 3);
}

TEST_F(Requests, FreeingWaitsForTheProcessor) {
    Hold hold;
    const Engine engine = load(write());
    std::optional<Request> request = engine.completion(completion_of(1000), hold.at(1));
    hold.wait();
    auto freed = std::async(std::launch::async, [&] { request.reset(); });
    EXPECT_EQ(freed.wait_for(20ms), std::future_status::timeout);
    hold.release();
    freed.get();
    const int calls = hold.calls;
    engine.completion(completion_of(3)).response();
    EXPECT_EQ(hold.calls, calls);
}

TEST_F(Requests, AFullQueueIsBusy) {
    Hold hold;
    const Engine engine = load(write());
    Request first = engine.completion(completion_of(1), hold.at(1));
    hold.wait();
    std::vector<Request> waiting;
    for (int i = 0; i < 4; ++i) waiting.push_back(engine.completion(completion_of(1, R"(, "n": 64)")));
    EXPECT_FAILURE(engine.completion(completion_of(1)), "busy", "queue");
    hold.release();
}

TEST_F(Requests, AProcessorIsRefusedWhatCouldDeadlock) {
    const std::string path = write();
    const Engine engine = load(path);
    std::string failures;
    Token inner = -1;
    engine
        .completion(completion_of(1),
                    [&](auto, auto) {
                        Request nested = engine.completion(completion_of(1));
                        failures = failure_of([&] { nested.response(); }) + failure_of([&] { nested.next(); }) +
                                   failure_of([&] { load(path); });
                        Sequence sequence(engine);
                        sequence.append_text("a");
                        inner = sequence.generate_next_token_with(always(77));
                    })
        .response();
    const std::string waiting = "wrong_order: waiting for a request is not allowed inside a request's processor";
    EXPECT_NE(failures.find(waiting), failures.rfind(waiting)) << failures;
    EXPECT_TRUE(mentions(failures, "wrong_order: loading"));
    EXPECT_EQ(inner, 77);
}

TEST_F(Requests, AProcessorMayFreeItsRequestAndItsEngine) {
    std::optional<Engine> engine = load(write());
    std::optional<Request> request;
    std::promise<void> stored;
    // The promise is broken when the processor is destroyed.
    auto alive = std::make_shared<std::promise<void>>();
    const std::future<void> destroyed = alive->get_future();
    request = engine->completion(completion_of(1000), [&, held = std::move(alive)](auto, auto) {
        stored.get_future().wait();
        engine.reset();
        request.reset();
    });
    stored.set_value();
    destroyed.wait();
    EXPECT_FALSE(request.has_value());
}

TEST_F(Requests, HandlesAreFreedInAnyOrder) {
    const std::string path = write();
    std::optional<Engine> engine = load(path);
    Request request = engine->completion(completion_of(5));
    Sequence sequence(*engine, endless);
    engine.reset();
    sequence.append_text("the cat");
    const Snapshot snapshot = sequence.freeze();
    const std::vector<Token> expected = generate(sequence, 5);
    EXPECT_TRUE(text_of(request.response()).starts_with(sequence.output()));
    sequence = Sequence(load(path), snapshot);
    EXPECT_EQ(generate(sequence, 5), expected);
}

TEST_F(Requests, TwoEnginesServeManyThreads) {
    const std::vector<std::string> paths{write(), write({.architecture = TinyArchitecture::Hybrid, .seed = 2})};
    std::vector<std::future<Engine>> loading;
    for (const std::string& path : paths)
        loading.push_back(std::async(std::launch::async, [&] { return load(path, {.parallel = 2}); }));
    const std::array engines{loading[0].get(), loading[1].get()};
    const std::string options = R"("seed": 3, "structured_outputs": {"regex": "[a-z ]{30}"}, "max_tokens": 40)";
    const std::string body = R"({"prompt": "the cat", )" + options + "}";
    const Schema schema(R"({"pattern": "^[a-z ]{30}$"})");
    const auto work = [&](std::size_t index) {
        const Engine& engine = engines.at(index % 2);
        const std::string text = text_of(engine.completion(body).response());
        engine.completion(completion_of(500)).cancel();
        Sequence first(engine, "{" + options + "}");
        first.append_text("the cat");
        Sequence sequence(engine, first.freeze());
        while (sequence.finish() == SUREFOOT_FINISH_NONE) sequence.generate_next_token();
        EXPECT_EQ(sequence.output(), text);
        EXPECT_EQ(schema.check('"' + text + '"'), std::nullopt);
        return text;
    };
    std::vector<std::future<std::string>> threads;
    for (std::size_t i = 0; i < 6; ++i) threads.push_back(std::async(std::launch::async, work, i));
    std::vector<std::string> texts;
    for (auto& thread : threads) texts.push_back(thread.get());
    for (std::size_t i = 2; i < texts.size(); ++i) EXPECT_EQ(texts[i], texts[i % 2]);
    EXPECT_NE(texts[0], texts[1]);
}

}  // namespace
}  // namespace surefoot::testing
