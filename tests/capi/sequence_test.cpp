// Sequences and their snapshots, on every kind of cache.
#include <algorithm>
#include <cmath>
#include <fstream>
#include <iterator>
#include <set>

#include "capi/harness.h"
#include "hub/checksum.h"

namespace surefoot::testing {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

std::string bytes_of(const fs::path& path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

std::string sha256(const std::string& bytes) {
    hub::Checksum checksum = hub::Checksum::sha256();
    checksum.add(bytes);
    return checksum.finish();
}

std::vector<Token> letters(std::size_t count) {
    std::vector<Token> tokens;
    for (std::size_t i = 0; i < count; ++i) tokens.push_back(byte_token(static_cast<char>('a' + i * i % 23)));
    return tokens;
}

Sequence begun(const Engine& engine, const std::string& options = endless, std::size_t length = 20) {
    Sequence sequence(engine, options);
    sequence.append_tokens(letters(length));
    return sequence;
}

std::string output_of(Sequence& sequence) {
    while (sequence.finish() == SUREFOOT_FINISH_NONE) sequence.generate_next_token();
    return sequence.output();
}

// With no time at all, prefill stops after one chunk.
bool is_computed(Sequence& sequence) {
    return failure_of([&] { sequence.prefill(0ms); }) == "ok";
}

// The logits of the next token, which show the state of the cache more finely than a pick does.
std::vector<float> next_logits(Sequence& sequence) {
    std::vector<float> row;
    sequence.generate_next_token_with([&](auto logits, auto) { row.assign(logits.begin(), logits.end()); });
    return row;
}

void expect_same_state(Sequence& one, Sequence& other) {
    ASSERT_EQ(one.tokens(), other.tokens());
    const std::vector<float> ours = next_logits(one);
    const std::vector<float> theirs = next_logits(other);
    EXPECT_TRUE(std::ranges::equal(ours, theirs, [](float a, float b) { return a == b || std::abs(a - b) < 1e-2F; }));
}

class EveryCache : public WithModels, public ::testing::WithParamInterface<TinyArchitecture> {
protected:
    std::string path = write({.architecture = GetParam()});
    Engine engine = load(path);
};

INSTANTIATE_TEST_SUITE_P(Sequences, EveryCache,
                         ::testing::Values(TinyArchitecture::Llama, TinyArchitecture::SlidingWindow,
                                           TinyArchitecture::Mamba, TinyArchitecture::Hybrid));

TEST_P(EveryCache, AfterTruncatingItGoesOnAsItDid) {
    Sequence sequence = begun(engine);
    generate(sequence, 30);
    sequence.append_text(" and");
    const std::size_t second = sequence.size();
    generate(sequence, 30);
    const std::vector<Token> all = sequence.tokens();
    for (const std::size_t length : {all.size() - 1, second + 3, second, std::size_t{41}, std::size_t{20}}) {
        sequence.truncate(length);
        const std::size_t end = length >= second ? all.size() : 50;
        generate(sequence, static_cast<int>(end - length));
        EXPECT_EQ(sequence.tokens(), std::vector<Token>(all.begin(), all.begin() + static_cast<long>(end))) << length;
    }
    sequence.truncate(7);
    Sequence fresh = begun(engine, endless, 7);
    expect_same_state(sequence, fresh);
}

TEST_P(EveryCache, ASavedSnapshotResumesWithoutAPrefill) {
    Sequence sequence = begun(engine, R"({"ignore_eos": true, "frequency_penalty": 1})", 200);
    generate(sequence, 5);
    const std::string file = folder.path() / "saved";
    sequence.freeze().save(file);
    const std::string moved = folder.path() / "moved.gguf";
    fs::copy(path, moved);
    Sequence resumed(load(moved, {.context = 300}), Snapshot::load(file));
    EXPECT_TRUE(is_computed(resumed));
    EXPECT_EQ(resumed.output(), sequence.output());
    EXPECT_EQ(next_logits(resumed), next_logits(sequence));
    EXPECT_EQ(generate(resumed, 20), generate(sequence, 20));
    for (Sequence* each : {&sequence, &resumed}) each->truncate(202);
    expect_same_state(resumed, sequence);
}

TEST_P(EveryCache, TheCacheGrowsWithoutBeingComputedAgain) {
    Sequence sequence = begun(engine, endless, 510);
    sequence.prefill();
    const std::vector<Token> all = letters(520);
    sequence.append_tokens({all.begin() + 510, all.end()});
    EXPECT_TRUE(is_computed(sequence));
    Sequence direct = begun(engine, endless, 520);
    expect_same_state(sequence, direct);
}

TEST_P(EveryCache, AFailedStepChangesNothing) {
    Sequence sequence = begun(engine);
    Sequence untouched = begun(engine);
    EXPECT_EQ(generate(sequence, 12), generate(untouched, 12));
    EXPECT_THROW(sequence.generate_next_token_with([](auto, auto) { throw std::range_error("mine"); }),
                 std::range_error);
    EXPECT_FAILURE(sequence.generate_next_token_with([](auto logits, auto) { std::ranges::fill(logits, -INFINITY); }),
                   "no_token", "");
    EXPECT_EQ(sequence.output(), untouched.output());
    expect_same_state(sequence, untouched);
}

// Whoever can write a snapshot can also give it the right checksum.
TEST_P(EveryCache, NonsenseUnderARightChecksumDoesNotCrash) {
    const std::string file = folder.path() / "saved";
    begun(engine, endless, 4).freeze().save(file);
    const std::string body = bytes_of(file).substr(0, fs::file_size(file) - 64);
    const std::size_t cache = body.find("}\n") + 2;
    std::set<std::string> outcomes;
    for (std::size_t at = cache; at < cache + 96; at += 4) {
        for (const std::string& word : {std::string("\xFF\xFF\xFF\xFF"), std::string("\x02\0\0\0", 4), std::string()}) {
            const std::string changed = word.empty() ? body.substr(0, at) : std::string(body).replace(at, 4, word);
            const std::string failure = failure_of([&] {
                Sequence(engine, Snapshot::load(folder.write("changed", changed + sha256(changed))))
                    .generate_next_token();
            });
            outcomes.insert(failure.substr(0, failure.find(':')));
        }
    }
    outcomes.erase("invalid_logits");
    EXPECT_EQ(outcomes, std::set<std::string>{"ok"});
}

using Sequences = WithModels;

TEST_F(Sequences, TextIsEncodedAsInAPrompt) {
    const Engine engine = load(write({.tokenizer = TinyTokenizer::SentencePiece, .add_bos = true}));
    std::vector<Token> prompt;
    engine
        .completion(R"({"prompt": "q<|im_end|>the xq", "max_tokens": 1})",
                    [&](auto, auto tokens) { prompt.assign(tokens.begin(), tokens.end()); })
        .response();
    Sequence sequence(engine);
    for (const char* text : {"q<|im_end|>", "the x", "q"}) sequence.append_text(text);
    EXPECT_EQ(sequence.tokens(), prompt);
    EXPECT_EQ(prompt.at(0), tiny_bos);
}

TEST_F(Sequences, EachOutputKeepsTheOptionsAfresh) {
    Sequence sequence = begun(load(write()), R"({"json_schema": {"const": "ab"}})");
    EXPECT_EQ(output_of(sequence), "\"ab\"");
    EXPECT_EQ(sequence.finish(), SUREFOOT_FINISH_STOP);
    EXPECT_FAILURE(sequence.generate_next_token(), "wrong_order", "finished");
    const std::size_t end = sequence.size();
    sequence.append_text("and");
    EXPECT_EQ(sequence.output(), "");
    EXPECT_EQ(output_of(sequence), "\"ab\"");
    sequence.truncate(end);
    EXPECT_EQ(sequence.finish(), SUREFOOT_FINISH_STOP);
    sequence.truncate(21);
    EXPECT_EQ(output_of(sequence), "\"ab\"");

    sequence.set_options(R"({"max_tokens": 3, "stop": "xy"})");
    for (const char byte : {'a', 'x'}) sequence.generate_next_token_with(always(byte_token(byte)));
    EXPECT_EQ(sequence.output(), "a");
    sequence.generate_next_token_with(always(byte_token('y')));
    EXPECT_EQ(sequence.output(), "a");
    EXPECT_EQ(sequence.finish(), SUREFOOT_FINISH_STOP);
    sequence.append_text("");
    for (const char byte : {'\0', 'b', '\xC3'}) sequence.generate_next_token_with(always(byte_token(byte)));
    EXPECT_EQ(sequence.output(), std::string("\0b", 2));
    EXPECT_EQ(sequence.finish(), SUREFOOT_FINISH_LENGTH);
    sequence.truncate(21);
    EXPECT_EQ(sequence.output(), "");
}

TEST_F(Sequences, LaterOutputsHaveNoiseOfTheirOwn) {
    Sequence sequence = begun(load(write()));
    std::set<Token> picks;
    for (int output = 0; output < 8; ++output) {
        picks.insert(sequence.generate_next_token_with([](auto logits, auto) { std::ranges::fill(logits, 0.0F); }));
        sequence.append_text("a");
    }
    EXPECT_GT(picks.size(), 5U);
}

TEST_F(Sequences, AnAnswerThatBreaksItsSchemaIsNotTakenBack) {
    Sequence sequence = begun(load(write()), R"({"json_schema": {"type": "array", "uniqueItems": true}})");
    for (const char byte : std::string("[{\"a\": 1}, {\"a\": 1}]"))
        sequence.generate_next_token_with(always(byte_token(byte)));
    const std::vector<Token> before = sequence.tokens();
    EXPECT_FAILURE(sequence.generate_next_token(), "invalid_answer", "uniqueItems");
    EXPECT_EQ(sequence.tokens(), before);
    EXPECT_EQ(sequence.finish(), SUREFOOT_FINISH_NONE);
}

TEST_F(Sequences, BadCallsAreRefusedAndChangeNothing) {
    const Engine engine = load(write(), {.context = 24});
    Sequence sequence(engine, endless);
    EXPECT_FAILURE(sequence.generate_next_token(), "wrong_order", "empty");
    EXPECT_EQ(Sequence(engine, sequence.freeze()).size(), 0U);
    sequence.append_tokens(letters(20));
    EXPECT_FAILURE(sequence.append_tokens({5, 1 << 20}), "invalid_argument", "no token 1048576");
    EXPECT_FAILURE(sequence.append_tokens(letters(4)), "context_overflow", "context of 24");
    EXPECT_FAILURE(sequence.append_text(std::string(1 << 20, 'a')), "context_overflow", "bytes");
    EXPECT_FAILURE(sequence.truncate(21), "invalid_argument", "has 20");
    EXPECT_FAILURE(sequence.set_options(R"({"temperature": 9})"), "invalid_argument", "temperature");
    EXPECT_FAILURE(sequence.set_options("[]"), "invalid_argument", "options_json");
    for (const std::string field : {"stream", "n", "prompt", "logprobs", "cache_prompt"})
        EXPECT_FAILURE(sequence.set_options("{\"" + field + "\": true}"), "unsupported", field);
    Sequence untouched = begun(engine);
    EXPECT_EQ(generate(sequence, 4), generate(untouched, 4));
    EXPECT_EQ(sequence.finish(), SUREFOOT_FINISH_LENGTH);
    EXPECT_EQ(Sequence(engine, sequence.freeze()).finish(), SUREFOOT_FINISH_LENGTH);
    sequence.set_options("{}");
    EXPECT_FAILURE(sequence.generate_next_token(), "context_overflow", "24");
}

TEST_F(Sequences, EachPrefillGetsFurther) {
    Sequence sequence = begun(load(write()), endless, 200);
    int calls = 1;
    while (!is_computed(sequence)) ++calls;
    EXPECT_EQ(calls, 4);
}

TEST_F(Sequences, AProcessorMayUseAnyHandleButItsSequence) {
    const Engine engine = load(write());
    std::optional<Sequence> sequence = begun(engine);
    std::string inside;
    const Token token = sequence->generate_next_token_with([&](auto logits, auto tokens) {
        inside = failure_of([&] { sequence->truncate(0); });
        engine.completion(completion_of(2)).response();
        sequence.reset();
        always(77)(logits, tokens);
    });
    EXPECT_TRUE(inside.starts_with("wrong_order")) << inside;
    EXPECT_EQ(token, 77);
}

class Snapshots : public WithModels {
protected:
    std::string path = write();
    Engine engine = load(path);
    std::string file = folder.path() / "saved";
};

TEST_F(Snapshots, OneResumesInsideAConstraint) {
    Sequence sequence = begun(engine, R"({"structured_outputs": {"regex": "[a-f]{12}-[0-9]{12}"}})");
    generate(sequence, 4);
    const Snapshot snapshot = sequence.freeze();
    const std::string expected = output_of(sequence);
    for (int fork = 0; fork < 2; ++fork) {
        Sequence resumed(engine, snapshot);
        EXPECT_EQ(output_of(resumed), expected);
    }
}

TEST_F(Snapshots, OneOfTheOtherCacheTypeIsComputedAgain) {
    const Engine quantized = load(path, {.flags = SUREFOOT_ENGINE_CACHE_Q8_0});
    for (const auto& [from, to] :
         {std::pair<const Engine*, const Engine*>(&engine, &quantized), {&quantized, &engine}}) {
        const Snapshot snapshot = begun(*from, endless, 200).freeze();
        Sequence same(*from, snapshot);
        EXPECT_TRUE(is_computed(same));
        Sequence other(*to, snapshot);
        EXPECT_FALSE(is_computed(other));
        EXPECT_EQ(generate(other, 3).size(), 3U);
    }
    EXPECT_FAILURE(load(write({.heads = 4}), {.flags = SUREFOOT_ENGINE_CACHE_Q8_0}), "unsupported",
                   "the cache type q8_0");
}

TEST_F(Snapshots, AnotherModelOrTooSmallAContextIsRefused) {
    const Engine replaced = load(path);
    fs::rename(write({.seed = 2}), path);
    const Snapshot snapshot = begun(replaced).freeze();
    EXPECT_EQ(Sequence(engine, snapshot).size(), 20U);
    const Engine other = load(path, {.context = 30});
    EXPECT_FAILURE(Sequence(other, snapshot), "invalid_snapshot", "another model");
    EXPECT_FAILURE(Sequence(other, begun(load(path), endless, 31).freeze()), "context_overflow", "31 tokens");
}

TEST_F(Snapshots, AnyDamageIsRefused) {
    begun(engine, endless, 3).freeze().save(file);
    const std::string bytes = bytes_of(file);
    for (std::size_t at = 0; at < bytes.size(); at += at < 32 ? 1 : 17) {
        std::string flipped = bytes;
        flipped[at] ^= 1;
        EXPECT_FAILURE(Snapshot::load(folder.write("flipped", flipped)), "invalid_snapshot", "flipped");
        EXPECT_FAILURE(Snapshot::load(folder.write("cut", bytes.substr(0, at))), "invalid_snapshot", "cut");
    }
    EXPECT_FAILURE(Snapshot::load(folder.write("longer", bytes + "\n")), "invalid_snapshot", "damaged");
    EXPECT_FAILURE(Snapshot::load(path), "invalid_snapshot", "not a snapshot");
    EXPECT_FAILURE(Snapshot::load(folder.path()), "invalid_snapshot", "not a file");
    EXPECT_FAILURE(Snapshot::load(file + "-absent"), "not_found", "absent");
}

TEST_F(Snapshots, SavingReplacesTheFileInOneStep) {
    const Snapshot snapshot = begun(engine).freeze();
    folder.write("saved", "old");
    fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
    fs::create_hard_link(file, folder.path() / "old");
    fs::create_symlink(file, folder.path() / "link");
    snapshot.save(folder.path() / "link");
    EXPECT_EQ(bytes_of(folder.path() / "old"), "old");
    EXPECT_EQ(Sequence(engine, Snapshot::load(file)).size(), 20U);
    EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
    EXPECT_FAILURE(snapshot.save(folder.path()), "io", "not a file");
    EXPECT_FAILURE(snapshot.save(folder.path() / "absent" / "saved"), "not_found", "absent");
    EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 4);
}

// Every later release must open this. Its cache is of no build, so the tokens are computed again.
TEST_F(Snapshots, FormatOneKeepsOpening) {
    const auto resumed_from = [&](const std::string& history) {
        const std::string body = "surefoot snapshot 1\n{\"model\":\"" + sha256(bytes_of(path)) +
                                 R"(","options":"{\"max_tokens\": 3}","seed":18446744073709551615,)" + history +
                                 R"(,"cache":"no build"})" + "\nbytes of a cache";
        return Sequence(engine, Snapshot::load(folder.write("saved", body + sha256(body))));
    };
    const std::string history = R"("tokens":[102,103,104,105,106],"outputs":[1,2,3])";
    Sequence sequence = resumed_from(history);
    EXPECT_EQ(sequence.output(), "de");
    const std::string written = bytes_of(file);
    sequence.freeze().save(file);
    EXPECT_TRUE(bytes_of(file).starts_with(written.substr(0, written.find("no build"))));
    sequence.generate_next_token_with(always(byte_token('f')));
    EXPECT_EQ(sequence.finish(), SUREFOOT_FINISH_LENGTH);
    sequence.truncate(2);
    EXPECT_EQ(sequence.output(), "b");

    for (const char* nonsense : {R"("tokens":[102,99999],"outputs":[2])", R"("tokens":[102,-1],"outputs":[2])",
                                 R"("tokens":[102],"outputs":[2])", R"("tokens":[102],"outputs":[0])",
                                 R"("tokens":[102,103],"outputs":[2,1,2])", R"("tokens":[102],"outputs":[])",
                                 R"("tokens":[102,102,102,102,102],"outputs":[1])", R"("outputs":[0])"}) {
        EXPECT_FAILURE(resumed_from(nonsense), "invalid_snapshot", "snapshot");
    }
}

}  // namespace
}  // namespace surefoot::testing
