// What holds for every function: null pointers, struct sizes, errors, the log, fork and exit. Loading, too.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <future>
#include <thread>

#include "capi/harness.h"
#include "model/backend.h"

namespace surefoot::testing {
namespace {

using Boundary = WithModels;
using Loading = WithModels;

TEST_F(Boundary, EveryNullPointerIsRefusedByName) {
    const std::string file = write();
    const char* path = file.c_str();
    const Engine owned_engine = load(file);
    const Request owned_request = owned_engine.completion(completion_of(1));
    Sequence owned_sequence(owned_engine);
    const Snapshot owned_snapshot = owned_sequence.freeze();
    const Schema owned_schema("{}");
    auto* engine = owned_engine.handle();
    auto* request = owned_request.handle();
    auto* sequence = owned_sequence.handle();
    auto* snapshot = owned_snapshot.handle();
    auto* schema = owned_schema.handle();
    surefoot_engine* new_engine = nullptr;
    surefoot_request* new_request = nullptr;
    surefoot_sequence* new_sequence = nullptr;
    surefoot_snapshot* new_snapshot = nullptr;
    surefoot_model_info* new_info = nullptr;
    surefoot_schema* new_schema = nullptr;
    char* text = nullptr;
    Token* tokens = nullptr;
    std::size_t count = 0;
    surefoot_finish finish{};

    EXPECT_NULL_REFUSED(surefoot_pull(nullptr, nullptr, nullptr, &text), "model");
    EXPECT_NULL_REFUSED(surefoot_pull(path, nullptr, nullptr, nullptr), "path");
    EXPECT_NULL_REFUSED(surefoot_engine_load(nullptr, nullptr, &new_engine), "model");
    EXPECT_NULL_REFUSED(surefoot_engine_load(path, nullptr, nullptr), "engine");
    EXPECT_NULL_REFUSED(surefoot_engine_describe(nullptr, &text), "engine");
    EXPECT_NULL_REFUSED(surefoot_engine_describe(engine, nullptr), "json");
    EXPECT_NULL_REFUSED(surefoot_engine_tokenize(nullptr, "a", 0, &tokens, &count), "engine");
    EXPECT_NULL_REFUSED(surefoot_engine_tokenize(engine, nullptr, 0, &tokens, &count), "text");
    EXPECT_NULL_REFUSED(surefoot_engine_tokenize(engine, "a", 0, nullptr, &count), "tokens");
    EXPECT_NULL_REFUSED(surefoot_engine_tokenize(engine, "a", 0, &tokens, nullptr), "count");
    EXPECT_NULL_REFUSED(surefoot_engine_detokenize(nullptr, nullptr, 0, &text, nullptr), "engine");
    EXPECT_NULL_REFUSED(surefoot_engine_detokenize(engine, nullptr, 1, &text, nullptr), "tokens");
    EXPECT_NULL_REFUSED(surefoot_engine_detokenize(engine, nullptr, 0, nullptr, nullptr), "bytes");
    for (const auto start : {surefoot_request_chat, surefoot_request_completion}) {
        EXPECT_NULL_REFUSED(start(nullptr, "{}", nullptr, &new_request), "engine");
        EXPECT_NULL_REFUSED(start(engine, nullptr, nullptr, &new_request), "body_json");
        EXPECT_NULL_REFUSED(start(engine, "{}", nullptr, nullptr), "request");
    }
    EXPECT_NULL_REFUSED(surefoot_request_next(nullptr, 0, &text), "request");
    EXPECT_NULL_REFUSED(surefoot_request_next(request, 0, nullptr), "chunk_json");
    EXPECT_NULL_REFUSED(surefoot_request_response(nullptr, 0, &text), "request");
    EXPECT_NULL_REFUSED(surefoot_request_response(request, 0, nullptr), "response_json");
    EXPECT_NULL_REFUSED(surefoot_sequence_new(nullptr, nullptr, &new_sequence), "engine");
    EXPECT_NULL_REFUSED(surefoot_sequence_new(engine, nullptr, nullptr), "sequence");
    EXPECT_NULL_REFUSED(surefoot_sequence_set_options(nullptr, "{}"), "sequence");
    EXPECT_NULL_REFUSED(surefoot_sequence_append_text(nullptr, "a"), "sequence");
    EXPECT_NULL_REFUSED(surefoot_sequence_append_text(sequence, nullptr), "text");
    EXPECT_NULL_REFUSED(surefoot_sequence_append_tokens(nullptr, nullptr, 0), "sequence");
    EXPECT_NULL_REFUSED(surefoot_sequence_append_tokens(sequence, nullptr, 1), "tokens");
    EXPECT_NULL_REFUSED(surefoot_sequence_truncate(nullptr, 0), "sequence");
    EXPECT_NULL_REFUSED(surefoot_sequence_prefill(nullptr, 0), "sequence");
    EXPECT_NULL_REFUSED(surefoot_sequence_generate_next_token(nullptr, nullptr), "sequence");
    EXPECT_NULL_REFUSED(surefoot_sequence_generate_next_token_with(nullptr, nullptr, nullptr, nullptr), "sequence");
    EXPECT_NULL_REFUSED(surefoot_sequence_generate_next_token_with(sequence, nullptr, nullptr, nullptr), "processor");
    EXPECT_NULL_REFUSED(surefoot_sequence_tokens(nullptr, &tokens, &count), "sequence");
    EXPECT_NULL_REFUSED(surefoot_sequence_tokens(sequence, &tokens, nullptr), "count");
    EXPECT_NULL_REFUSED(surefoot_sequence_output(nullptr, &text, nullptr), "sequence");
    EXPECT_NULL_REFUSED(surefoot_sequence_output(sequence, nullptr, nullptr), "text");
    EXPECT_NULL_REFUSED(surefoot_sequence_finish(nullptr, &finish), "sequence");
    EXPECT_NULL_REFUSED(surefoot_sequence_finish(sequence, nullptr), "finish");
    EXPECT_NULL_REFUSED(surefoot_sequence_freeze(nullptr, &new_snapshot), "sequence");
    EXPECT_NULL_REFUSED(surefoot_sequence_freeze(sequence, nullptr), "snapshot");
    EXPECT_NULL_REFUSED(surefoot_sequence_resume(nullptr, snapshot, &new_sequence), "engine");
    EXPECT_NULL_REFUSED(surefoot_sequence_resume(engine, nullptr, &new_sequence), "snapshot");
    EXPECT_NULL_REFUSED(surefoot_sequence_resume(engine, snapshot, nullptr), "sequence");
    EXPECT_NULL_REFUSED(surefoot_snapshot_save(nullptr, path), "snapshot");
    EXPECT_NULL_REFUSED(surefoot_snapshot_save(snapshot, nullptr), "path");
    EXPECT_NULL_REFUSED(surefoot_snapshot_load(nullptr, &new_snapshot), "path");
    EXPECT_NULL_REFUSED(surefoot_snapshot_load(path, nullptr), "snapshot");
    EXPECT_NULL_REFUSED(surefoot_model_info_open(nullptr, &new_info), "path");
    EXPECT_NULL_REFUSED(surefoot_model_info_open(path, nullptr), "info");
    EXPECT_NULL_REFUSED(surefoot_engine_model_info(nullptr, &new_info), "engine");
    EXPECT_NULL_REFUSED(surefoot_engine_model_info(engine, nullptr), "info");
    EXPECT_NULL_REFUSED(surefoot_speculative_compat(nullptr, nullptr, nullptr), "result");
    EXPECT_NULL_REFUSED(surefoot_schema_new(nullptr, &new_schema), "schema_json");
    EXPECT_NULL_REFUSED(surefoot_schema_new("{}", nullptr), "schema");
    EXPECT_NULL_REFUSED(surefoot_schema_describe(nullptr, &text), "schema");
    EXPECT_NULL_REFUSED(surefoot_schema_describe(schema, nullptr), "json");
    EXPECT_NULL_REFUSED(surefoot_schema_check(nullptr, "1", &text), "schema");
    EXPECT_NULL_REFUSED(surefoot_schema_check(schema, nullptr, &text), "instance_json");
    EXPECT_NULL_REFUSED(surefoot_schema_check(schema, "1", nullptr), "violation_json");

    EXPECT_EQ(surefoot_sequence_set_options(sequence, nullptr), SUREFOOT_OK);
    EXPECT_EQ(surefoot_sequence_append_text(sequence, "a"), SUREFOOT_OK);
    EXPECT_EQ(surefoot_sequence_generate_next_token(sequence, nullptr), SUREFOOT_OK);
    surefoot_free(nullptr);
    surefoot_engine_free(nullptr);
    surefoot_request_cancel(nullptr);
    surefoot_request_free(nullptr);
    surefoot_sequence_free(nullptr);
    surefoot_snapshot_free(nullptr);
    surefoot_model_info_free(nullptr);
    surefoot_schema_free(nullptr);
}

TEST_F(Boundary, AFailureHandsOutNothing) {
    Token stale = 0;
    Token* tokens = &stale;
    std::size_t count = 5;
    EXPECT_NE(surefoot_engine_tokenize(nullptr, "a", 0, &tokens, &count), SUREFOOT_OK);
    EXPECT_EQ(tokens, nullptr);
    EXPECT_EQ(count, 0U);
}

TEST_F(Boundary, EachThreadHasItsOwnLastError) {
    EXPECT_FAILURE(ModelInfo("absent.gguf"), "not_found", "absent.gguf");
    std::thread([] {
        EXPECT_STREQ(surefoot_last_error(), "");
        EXPECT_FAILURE(Schema("{"), "invalid_argument", "line 1");
    }).join();
    EXPECT_EQ(Schema("{}").check("1"), std::nullopt);
    EXPECT_TRUE(mentions(surefoot_last_error(), "absent.gguf"));
    EXPECT_FAILURE(ModelInfo("\xFF" + std::string(9000, 'a')), "not_found", "\uFFFDaaa");
}

TEST_F(Boundary, StatusesHaveNames) {
    EXPECT_STREQ(surefoot_status_name(SUREFOOT_OK), "ok");
    EXPECT_STREQ(surefoot_status_name(SUREFOOT_INTERNAL), "internal");
    EXPECT_STREQ(surefoot_status_name(SUREFOOT_INVALID_SNAPSHOT), "invalid_snapshot");
    EXPECT_STREQ(surefoot_status_name(SUREFOOT_INVALID_SNAPSHOT + 1), "unknown");
    EXPECT_STREQ(surefoot_status_name(-1), "unknown");
    EXPECT_EQ(std::ranges::count(version(), '.'), 2);
}

TEST_F(Boundary, AStructMayBeFromAnotherRelease) {
    const std::string path = write();
    struct {
        surefoot_engine_options known;
        std::uint64_t later;
    } options{{.threads = 1, .context = 64}};
    const auto context_with = [&](std::size_t size) -> std::string {
        options.known.size = size;
        surefoot_engine* engine = nullptr;
        const surefoot_status status = surefoot_engine_load(path.c_str(), &options.known, &engine);
        if (status != SUREFOOT_OK) return surefoot_status_name(status);
        const std::string description = *detail::text_from(surefoot_engine_describe, engine);
        surefoot_engine_free(engine);
        return description;
    };
    EXPECT_TRUE(mentions(context_with(sizeof options), R"("context":64,)"));
    EXPECT_TRUE(mentions(context_with(offsetof(surefoot_engine_options, context)), R"("context":2048,)"));
    options.later = 1;
    EXPECT_EQ(context_with(sizeof options), "unsupported");
    for (const std::size_t size : {std::size_t{0}, std::size_t{13}, std::size_t{1} << 40})
        EXPECT_EQ(context_with(size), "invalid_argument");

    surefoot_request_options unsized{};
    surefoot_request* request = nullptr;
    EXPECT_EQ(surefoot_request_chat(load(path).handle(), "{}", &unsized, &request), SUREFOOT_INVALID_ARGUMENT);
    EXPECT_TRUE(mentions(surefoot_last_error(), "options->size is 0"));
}

TEST_F(Boundary, ItIsSilentWithoutALogCallback) {
    const std::string path = write();
    const std::string damaged = folder.write("damaged.gguf", "GGUF and then nonsense");
    ::testing::internal::CaptureStdout();
    ::testing::internal::CaptureStderr();
    const std::string failure = failure_of([&] { load(damaged); });
    load(path, {.context = 100000}).completion(R"({"prompt": "a", "json_schema": {"typo": 1}})").response();
    EXPECT_EQ(::testing::internal::GetCapturedStderr() + ::testing::internal::GetCapturedStdout(), "");
    EXPECT_TRUE(failure.starts_with("invalid_model")) << failure;
}

TEST_F(Boundary, TheLogCallbackGetsLinesAndMayOnlyFree) {
    const std::string path = write();
    std::optional<Engine> doomed = load(path);
    std::vector<std::string> lines;
    std::string warnings;
    std::string inside;
    const auto here = std::this_thread::get_id();
    set_log_callback([&](surefoot_log_level level, const std::string& line) {
        if (std::this_thread::get_id() != here) return;
        lines.push_back(line);
        if (level != SUREFOOT_LOG_WARNING) return;
        warnings += line;
        inside = failure_of([] { set_log_callback({}); });
        doomed.reset();
    });
    load(path, {.context = 100000});
    set_log_callback({});
    EXPECT_TRUE(warnings.starts_with("the engine's context 100000 is more")) << warnings;
    EXPECT_TRUE(inside.starts_with("wrong_order")) << inside;
    EXPECT_TRUE(std::ranges::none_of(lines, [](const std::string& line) { return mentions(line, "\n"); }));
    const std::size_t count = lines.size();
    EXPECT_GT(count, 10U);
    load(path);
    EXPECT_EQ(lines.size(), count);
}

TEST_F(Boundary, AChildOfForkIsRefused) {
    const Engine engine = load(write());
    Request request = engine.completion(completion_of(8));
    const pid_t child = fork();
    if (child == 0) {
        char* text = nullptr;
        const surefoot_status status = surefoot_request_response(request.handle(), SUREFOOT_FOREVER, &text);
        surefoot_request_cancel(request.handle());
        surefoot_request_free(request.handle());
        surefoot_engine_free(engine.handle());
        // A sanitizer would inspect a process that exits.
        raise(status == SUREFOOT_WRONG_ORDER && mentions(surefoot_last_error(), "fork") ? SIGKILL : SIGTERM);
    }
    int status = 0;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(WTERMSIG(status), SIGKILL);
    EXPECT_TRUE(mentions(request.response(), R"("completion_tokens":8)"));
}

// The handler is registered before the library is first used, so it would run after the library's own destructors.
[[noreturn]] void exit_while_generating() {
    static constexpr const char* body = R"({"prompt": "a", "json_schema": {"const": "late"}})";
    static Engine* engine = nullptr;
    static Request* request = nullptr;
    std::atexit([] {
        // This thread's own storage is gone by now, which makes the validator panic.
        failure_of([] { Schema(R"({"const": "new"})"); });
        if (mentions(engine->completion(body).response(), "late")) std::fputs("answered", stderr);
    });
    {
        const ScratchFolder folder;
        engine = new Engine(write_tiny_model(folder.path() / "a.gguf"), {.threads = 1, .parallel = 2});
    }
    engine->completion(body).response();
    request = new Request(engine->completion(completion_of(2000, R"(, "stream": true)")));
    request->next();
    std::exit(3);
}

TEST(BoundaryDeathTest, TheProcessMayExitWithHandlesOpenAndAPanicIsSilent) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT(exit_while_generating(), ::testing::ExitedWithCode(3), "^answered$");
}

TEST_F(Loading, OptionsAreHonouredOrRefused) {
    const std::string path = write();
    const Engine small = load(path, {.flags = SUREFOOT_ENGINE_NO_GPU, .context = 100});
    std::size_t size = 0;
    small.completion(completion_of(1), [&](auto logits, auto) { size = logits.size(); }).response();
    EXPECT_EQ(small.describe(), R"({"model":"tiny1.gguf","context":100,"vocabulary_size":)" + std::to_string(size) +
                                    R"(,"end_tokens":[4,2]})");
    const std::string chat = R"({"messages": [{"role": "user", "content": "hello"}], "max_tokens": 1})";
    EXPECT_TRUE(mentions(load(path, {.chat_template = "<s>{{ messages[0].content[:1] }}"}).chat(chat).response(),
                         R"("prompt_tokens":2,)"));
    const std::string forced = R"({"prompt": "a", "json_schema": {"const": "forced"}})";
    EXPECT_FALSE(mentions(load(path).completion(forced).response(), R"("forced_n":0)"));
    EXPECT_TRUE(mentions(load(path, {.flags = SUREFOOT_ENGINE_NO_SPECULATION}).completion(forced).response(),
                         R"("forced_n":0)"));

    EXPECT_FAILURE(load(path, {.chat_template = "{% if"}), "invalid_argument", "chat template");
    EXPECT_FAILURE(load(path, {.draft = "./absent.gguf"}), "not_found", "absent.gguf");
    EXPECT_FAILURE(load(path, {.flags = 0x4000}), "unsupported", "0x4000");
    EXPECT_FAILURE(load(path, {.context = 1}), "invalid_argument", "context");
    EXPECT_FAILURE(load(path, {.parallel = 65}), "invalid_argument", "parallel");
    EXPECT_FAILURE(load(path, {.spare_slots = 1000}), "invalid_argument", "spare_slots");
    EXPECT_FAILURE(load(path, {.flags = SUREFOOT_ENGINE_NO_GPU, .gpu_layers = 1}), "invalid_argument", "gpu_layers");
    EXPECT_FAILURE(Engine(path, {.threads = UINT32_MAX}), "invalid_argument", "threads");
    EXPECT_FAILURE(load("./absent.gguf"), "not_found", "absent.gguf");
    EXPECT_FAILURE(load(folder.write("text.gguf", "text")), "invalid_model", "not a GGUF");
}

TEST_F(Loading, ATemplateCannotOverflowTheStack) {
    const auto ask = [&](const std::string& source) {
        return load(write({.chat_template = source}))
            .chat(R"({"messages": [{"role": "user", "content": "hello"}], "max_tokens": 1})")
            .response();
    };
    const auto counting_down = [](const std::string& from) {
        return "{% macro f(n) %}{% if n != 0 %}{{ f(n - 1) }}{% endif %}{% endmacro %}<s>{{ f(" + from + ") }}";
    };
    EXPECT_TRUE(mentions(ask(counting_down("50")), R"("prompt_tokens":1,)"));
    EXPECT_FAILURE(ask(counting_down("-1")), "invalid_argument", "calls itself");
    EXPECT_FAILURE(ask("{{ " + std::string(20000, '[') + std::string(20000, ']') + " }}"), "unsupported", "nested");
    EXPECT_FAILURE(ask("{{ " + std::string(200000, '(')), "unsupported", "too long");
}

TEST_F(Loading, SpareSlotsKeepOtherPrefixes) {
    const std::string path = write();
    for (const std::uint32_t spare : {0U, 1U}) {
        const Engine engine = load(path, {.spare_slots = spare});
        std::string response;
        for (const char letter : {'q', 'z', 'q'})
            response =
                engine.completion(R"({"max_tokens": 1, "prompt": ")" + std::string(40, letter) + "\"}").response();
        EXPECT_EQ(mentions(response, R"("cache_n":39,)"), spare == 1) << response;
    }
}

TEST_F(Loading, FlagsChooseTheKernelsAndTheDraft) {
    const std::string target = write({.weights = TinyWeights::Q8_0});
    const auto log_of = [&](const EngineOptions& options) {
        std::string log;
        set_log_callback([&](surefoot_log_level /*level*/, const std::string& line) { log += line; });
        load(target, options);
        set_log_callback({});
        return log;
    };
    EXPECT_FALSE(mentions(log_of({.flags = SUREFOOT_ENGINE_STOCK_KERNELS}), "SUREFOOT model buffer"));
    EXPECT_EQ(mentions(log_of({}), "SUREFOOT model buffer"), !mentions(describe_backend(), "none for this CPU"));
    const std::string draft = write({.tokenizer = TinyTokenizer::SentencePiece});
    EXPECT_TRUE(mentions(log_of({.draft = draft}), "without the draft model"));
    EXPECT_FALSE(mentions(log_of({.draft = draft, .flags = SUREFOOT_ENGINE_DRAFT_ANYWAY}), "without the draft model"));
}

TEST_F(Loading, ProgressIsReportedAndCanStopIt) {
    const std::string path = write();
    std::uint64_t done = 0;
    std::string inside;
    load(path, {.progress = [&](const surefoot_progress& progress) {
             EXPECT_EQ(progress.size, sizeof progress);
             EXPECT_EQ(std::string(progress.action) + " " + progress.subject, "loading tiny1.gguf");
             done = progress.done;
             inside = failure_of([&] { load(path); }) + failure_of([&] { pull(path); });
         }});
    EXPECT_EQ(done, std::filesystem::file_size(path));
    EXPECT_TRUE(mentions(inside, "wrong_order: loading") && mentions(inside, "wrong_order: pulling")) << inside;

    EXPECT_THROW(load(path, {.progress = [](const surefoot_progress&) { throw std::range_error("stop"); }}),
                 std::range_error);
    EXPECT_TRUE(mentions(surefoot_last_error(), "progress callback"));
    surefoot_engine_options options{.size = sizeof options,
                                    .progress = [](void*, const surefoot_progress*) { return 1; }};
    surefoot_engine* engine = nullptr;
    EXPECT_EQ(surefoot_engine_load(path.c_str(), &options, &engine), SUREFOOT_CANCELLED);
    EXPECT_EQ(pull(path), path);
    EXPECT_FAILURE(pull(folder.write("text.gguf", "text")), "invalid_model", "not a GGUF");
}

TEST_F(Loading, TextAndTokensConvertBothWays) {
    for (const TinyTokenizer tokenizer : {TinyTokenizer::Bpe, TinyTokenizer::SentencePiece}) {
        const Engine engine = load(write({.tokenizer = tokenizer, .add_bos = true}));
        const std::string text = "the caf\u00E9<|im_end|>";
        EXPECT_EQ(engine.detokenize(engine.tokenize(text)), text);
        EXPECT_EQ(engine.detokenize(engine.tokenize(text, true)), text);
        EXPECT_NE(engine.tokenize(text).back(), tiny_im_end);
        EXPECT_EQ(engine.tokenize(text, true).back(), tiny_im_end);
        EXPECT_EQ(engine.detokenize(engine.tokenize("")), "");
        EXPECT_EQ(engine.detokenize({byte_token('\0'), byte_token('\xC3')}), std::string("\0\xC3", 2));
        EXPECT_FAILURE(engine.detokenize({-1}), "invalid_argument", "no token -1");
        EXPECT_FAILURE(engine.tokenize("a\xFF"), "invalid_argument", "not UTF-8 at line 1, column 2");
        EXPECT_FAILURE(engine.tokenize(std::string("a\0b", 3)), "invalid_argument", "zero byte");
    }
}

TEST_F(Boundary, CompatJudgesFilesAndLoadedModels) {
    const ModelInfo plain(write({.vocabulary_only = true}));
    const ModelInfo mamba(load(write({.architecture = TinyArchitecture::Mamba})));
    EXPECT_EQ(speculative_compat(mamba, plain).rule, "architecture");
    EXPECT_FALSE(speculative_compat(mamba, plain).compatible);
    EXPECT_TRUE(speculative_compat(plain, mamba).compatible);
    EXPECT_EQ(speculative_compat(plain, mamba).diagnostic, "");

    surefoot_compat_result result{.size = sizeof result, .compatible = 1};
    EXPECT_EQ(surefoot_speculative_compat(plain.handle(), nullptr, &result), SUREFOOT_INVALID_ARGUMENT);
    EXPECT_EQ(result.compatible, 0);
    EXPECT_STREQ(result.diagnostic, "the draft is a null handle");
    result.size = sizeof result - 8;
    EXPECT_EQ(surefoot_speculative_compat(plain.handle(), plain.handle(), &result), SUREFOOT_INVALID_ARGUMENT);
}

TEST_F(Boundary, ASchemaDescribesItselfAndJudges) {
    const Schema schema(R"({"items": {"type": "integer"}, "uniqueItems": true, "minimun": 1})");
    const std::string description = schema.describe();
    EXPECT_TRUE(mentions(description, R"({"pointer":"","keyword":"uniqueItems","by_mask":false})")) << description;
    EXPECT_TRUE(mentions(description, "minimun") && description.ends_with(R"("contradiction":null})"));
    EXPECT_EQ(schema.check("[1, 2]"), std::nullopt);
    EXPECT_TRUE(schema.check("[1, true]").value().starts_with(R"({"pointer":"/1","keyword":"type","message":")"));
    for (const char* text : {"", "[1,", "\"\xFF\""}) EXPECT_TRUE(mentions(schema.check(text).value(), "syntax"));
    EXPECT_TRUE(
        mentions(Schema(R"({"type": "integer", "minimum": 2, "maximum": 1})").describe(), R"("contradiction":")"));
    EXPECT_FAILURE(Schema("[]"), "invalid_constraint", "array");
}

}  // namespace
}  // namespace surefoot::testing
