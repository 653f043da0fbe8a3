#include "model/model.h"

#include <gtest/gtest.h>
#include <llama.h>

#include <fstream>
#include <random>

#include "model/context.h"
#include "model/footprint.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"
#include "support/tiny_model.h"

namespace surefoot::testing {
namespace {

TEST(Model, NamesWhatIsWrongWithAFile) {
    const ScratchFolder folder;
    EXPECT_ERROR(Model(folder.path() / "absent.gguf"), NotFound, "absent.gguf");
    EXPECT_ERROR(Model(folder.path()), InvalidModel, "not a file");
    std::ofstream(folder.path() / "text.gguf") << "hello";
    EXPECT_ERROR(Model(folder.path() / "text.gguf"), InvalidModel, "not a GGUF");

    const std::string path = write_tiny_model(folder.path() / "cut.gguf");
    for (const std::uintmax_t size : {std::filesystem::file_size(path) - 100, std::uintmax_t{500}, std::uintmax_t{6}}) {
        std::filesystem::resize_file(path, size);
        EXPECT_ERROR(Model(path), InvalidModel, "truncated");
    }
    EXPECT_ERROR(Model(write_tiny_model(folder.path() / "v.gguf", {.vocabulary_only = true})), InvalidModel, "v.gguf");
}

Footprint footprint_of(const std::string& path, std::size_t cells, Kernels kernels = Kernels::Auto) {
    return measure_footprint(
        std::make_shared<const Model>(path, ModelOptions{.kernels = kernels, .gpu_layers = 0, .weights = false}),
        cells);
}

TEST(Footprint, ForetellsWhetherTheLoadedModelIsBatchInvariant) {
    const ScratchFolder folder;
    for (const TinyArchitecture architecture : {TinyArchitecture::Llama, TinyArchitecture::SlidingWindow,
                                                TinyArchitecture::Mamba, TinyArchitecture::Hybrid}) {
        for (const TinyWeights weights : {TinyWeights::F16, TinyWeights::Q4_0}) {
            const std::string path =
                write_tiny_model(folder.path() / "m.gguf", {.architecture = architecture, .weights = weights});
            const auto model = std::make_shared<const Model>(path, ModelOptions{.gpu_layers = 0});
            const Footprint footprint = footprint_of(path, 256);
            EXPECT_EQ(footprint.batch_invariant, Context(model, {.cells = 256, .threads = 1}).batch_invariant());
            EXPECT_EQ(footprint.coverage, model->instruction_set() != nullptr ? 1 : 0);
            EXPECT_FALSE(footprint_of(path, 256, Kernels::Stock).batch_invariant);
        }
    }
}

TEST(Footprint, CountsTheWeightsAndACacheOfTheGivenSize) {
    const ScratchFolder folder;
    const Footprint footprint = footprint_of(write_tiny_model(folder.path() / "m.gguf"), 1024);
    // Two layers have a key and a value for each cell, of one head of 32 halves.
    EXPECT_EQ(footprint.cache, 2U * 2 * 1024 * 32 * 2);
    EXPECT_GE(footprint.weights, 4 * footprint.parameters);
    EXPECT_LT(footprint.weights, 5 * footprint.parameters);
    EXPECT_GT(footprint.compute, 0U);
}

TEST(Footprint, CountsAQuantizedCacheInBlocks) {
    const ScratchFolder folder;
    const auto model =
        std::make_shared<const Model>(write_tiny_model(folder.path() / "m.gguf"), ModelOptions{.weights = false});
    // A block of q8_0 has 32 bytes and a scale of two.
    EXPECT_EQ(measure_footprint(model, 1024, 1, CacheType::Q8_0).cache, 2U * 2 * 1024 * 34);
}

TEST(CacheType, IsRefusedByNameForHeadsThatItsBlocksDoNotDivide) {
    const ScratchFolder folder;
    const auto model = std::make_shared<const Model>(write_tiny_model(folder.path() / "m.gguf", {.heads = 4}));
    EXPECT_ERROR(Context(model, {.threads = 1, .cache_type = CacheType::Q8_0}), Unsupported,
                 "cache_type q8_0 does not suit this model: the width of its heads is no multiple of 32");
}

TEST(CacheType, AStateLoadsOnlyIntoACacheOfItsOwnType) {
    const ScratchFolder folder;
    for (const TinyArchitecture architecture :
         {TinyArchitecture::Llama, TinyArchitecture::SlidingWindow, TinyArchitecture::Hybrid}) {
        const auto model =
            std::make_shared<const Model>(write_tiny_model(folder.path() / "m.gguf", {.architecture = architecture}));
        Context quantized(model, {.cells = 256, .slots = 2, .threads = 1, .cache_type = CacheType::Q8_0});
        Context halves(model, {.cells = 256, .slots = 2, .threads = 1});
        const std::vector<Decoder::Input> batch(20, {.token = tiny_first_byte});
        ASSERT_TRUE(quantized.forward(batch) && halves.forward(batch));
        const Tokens tokens(20, tiny_first_byte);
        EXPECT_FALSE(halves.load(1, tokens, quantized.save(0)));
        EXPECT_FALSE(quantized.load(1, tokens, halves.save(0)));
        EXPECT_TRUE(quantized.load(1, tokens, quantized.save(0)));
    }
}

TEST(Footprint, LeavesRoomForTheCheckpointsOfEverySlot) {
    const ScratchFolder folder;
    EXPECT_EQ(footprint_of(write_tiny_model(folder.path() / "m.gguf"), 2048).checkpoints, 0U);
    for (const TinyArchitecture architecture :
         {TinyArchitecture::SlidingWindow, TinyArchitecture::Mamba, TinyArchitecture::Hybrid}) {
        const std::string path =
            write_tiny_model(folder.path() / "m.gguf", {.architecture = architecture, .window = 256});
        Context context(std::make_shared<const Model>(path), {.cells = 2048, .threads = 1});
        ASSERT_TRUE(context.forward(std::vector<Decoder::Input>(256, {.token = tiny_first_byte})));
        // Each of three slots keeps five. llama.cpp writes a few bytes of its own for each cell.
        const auto states = static_cast<double>(
            3 * 5 * llama_state_seq_get_size_ext(context.handle(), 0, LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY));
        const auto weightless = std::make_shared<const Model>(path, ModelOptions{.weights = false});
        const auto room = static_cast<double>(measure_footprint(weightless, 2048, 3).checkpoints);
        EXPECT_NEAR(room / states, 1, 0.1);
    }
}

// llama.cpp asserts on some of these, and divides by others.
TEST(Model, SurvivesDamagedHyperparameters) {
    const ScratchFolder folder;
    std::ifstream file(write_tiny_model(folder.path() / "whole.gguf"), std::ios::binary);
    const std::string whole(std::istreambuf_iterator<char>(file), {});
    int refused = 0;
    for (const std::string key : {"block_count", "embedding_length", "feed_forward_length", "attention.head_count",
                                  "attention.head_count_kv", "context_length"}) {
        for (const std::uint32_t value : {0U, 3U, 100000U, ~0U}) {
            std::string bytes = whole;
            const std::size_t at = bytes.find("llama." + key + '\4') + 6 + key.size() + 4;
            ASSERT_GT(at, 40U) << key;
            bytes.replace(at, 4, reinterpret_cast<const char*>(&value), 4);
            std::ofstream(folder.path() / "damaged.gguf", std::ios::binary) << bytes;
            try {
                Context context(std::make_shared<Model>(folder.path() / "damaged.gguf"), {.cells = 64, .threads = 1});
                context.forward(std::vector<Decoder::Input>{{0, 10, true}});
            } catch (const Error&) {
                ++refused;
            }
        }
    }
    EXPECT_GE(refused, 18);
}

TEST(Vocabulary, EncodesAnyBytesWithoutControlTokensOrAnAddedSpace) {
    const ScratchFolder folder;
    for (const TinyTokenizer tokenizer : {TinyTokenizer::Bpe, TinyTokenizer::SentencePiece}) {
        const auto vocabulary = load_vocabulary(
            write_tiny_model(folder.path() / "v.gguf", {.tokenizer = tokenizer, .vocabulary_only = true}));
        for (const std::string text : {"the name", " the", "<|im_end|>", "caf\xc3\xa9 \xff\xc3", "\n\n", ""}) {
            const Tokens tokens = vocabulary->encode(text);
            EXPECT_EQ(vocabulary->decode(tokens), text);
            EXPECT_EQ(std::ranges::count(tokens, tiny_im_end), 0);
        }
        EXPECT_EQ(vocabulary->decode(vocabulary->encode_start("the")),
                  tokenizer == TinyTokenizer::Bpe ? "the" : " the");
    }
}

class ContextTest : public ::testing::TestWithParam<TinyArchitecture> {
protected:
    // Feeds what the slot lacks, and returns the logits after it.
    static std::vector<float> bring(Context& context, Slot slot, const Tokens& tokens) {
        context.truncate(slot, std::min(common_prefix(context.tokens(slot), tokens), tokens.size() - 1));
        std::vector<Decoder::Input> batch;
        while (context.tokens(slot).size() < tokens.size()) {
            batch.clear();
            for (std::size_t i = context.tokens(slot).size(); i < tokens.size() && batch.size() < 200; ++i)
                batch.push_back({slot, tokens[i], i + 1 == tokens.size()});
            if (!context.forward(batch)) throw std::runtime_error("no room");
        }
        const auto logits = context.logits(batch.size() - 1);
        return {logits.begin(), logits.end()};
    }

    void extend(Tokens& tokens, std::size_t count) {
        for (; count > 0; --count) tokens.push_back(static_cast<Token>(5 + random_() % 300));
    }

    ScratchFolder folder_;
    std::shared_ptr<Model> model_ =
        std::make_shared<Model>(write_tiny_model(folder_.path() / "m.gguf", {.architecture = GetParam()}));
    std::mt19937 random_{1};
};

TEST_P(ContextTest, LogitsAfterRollbacksAndSharingMatchAFreshRun) {
    Context context(model_, {.cells = 4096, .slots = 3, .threads = 1});
    Context fresh(model_, {.cells = 2048, .threads = 1});
    std::vector<Tokens> wanted(3);
    for (int round = 0; round < 60; ++round) {
        const Slot slot = random_() % 3;
        Tokens& tokens = wanted[slot];
        if (const Slot other = random_() % 6; other < 3) {
            tokens = wanted[other];
            context.share(other, slot, tokens.size() - random_() % 2 * (random_() % (tokens.size() + 1)));
        }
        tokens.resize(tokens.size() -
                      std::min<std::size_t>(tokens.size(), random_() % 2 == 0 ? random_() % 5 : random_() % 60));
        // The long runs wrap the sliding window's own cache round, so that old cells are overwritten.
        extend(tokens, round % 12 == 5 && tokens.size() < 600 ? 450 : 1 + random_() % 20);
        const std::vector<float> logits = bring(context, slot, tokens);
        if (random_() % 2 == 0) context.checkpoint(slot, random_() % 2 == 0);

        fresh.truncate(0, 0);
        const std::vector<float> expected = bring(fresh, 0, tokens);
        float distance = 0;
        for (std::size_t i = 0; i < logits.size(); ++i)
            distance = std::max(distance, std::abs(logits[i] - expected[i]));
        ASSERT_LE(distance, context.batch_invariant() ? 0 : 0.02F) << "round " << round;
    }
}

TEST_P(ContextTest, ACheckpointKeepsAPrefixWithinReach) {
    Context context(model_, {.cells = 2048, .slots = 2, .threads = 1});
    Tokens tokens;
    extend(tokens, 40);
    bring(context, 0, tokens);
    context.checkpoint(0, true);
    extend(tokens, 1200);
    bring(context, 0, tokens);
    EXPECT_EQ(context.reachable(0, 45), context.shape().needs_checkpoints ? 40 : 45);
    context.share(0, 1, 40);
    EXPECT_EQ(context.tokens(1).size(), 40U);
}

TEST(Context, PastTheirBudgetTheOldestCheckpointsGoButNotTheNewestOfASlot) {
    const ScratchFolder folder;
    const auto model = std::make_shared<const Model>(
        write_tiny_model(folder.path() / "m.gguf", {.architecture = TinyArchitecture::Mamba}));
    // For each slot, the lengths to which it can go back after a checkpoint at each of three tokens and a fourth token.
    const auto kept = [&](double states) {
        Context probe(model, {.cells = 64, .threads = 1});
        probe.forward(std::vector<Decoder::Input>{{0, 10}});
        const auto bytes = static_cast<std::size_t>(states * static_cast<double>(probe.save(0).size()));
        Context context(model, {.cells = 64, .slots = 2, .threads = 1, .checkpoint_bytes = bytes});
        for (Slot slot = 0; slot < 2; ++slot) {
            for (int length = 1; length <= 4; ++length) {
                context.forward(std::vector<Decoder::Input>{{slot, 10}});
                if (length < 4) context.checkpoint(slot, true);
            }
        }
        std::string lengths;
        for (Slot slot = 0; slot < 2; ++slot) {
            for (std::size_t length = 1; length < 4; ++length)
                lengths += context.reachable(slot, length) == length ? std::to_string(length) : "-";
        }
        return lengths;
    };
    EXPECT_EQ(kept(4.5), "123123");
    EXPECT_EQ(kept(3.5), "-23123");
    EXPECT_EQ(kept(1.5), "--3-23");
    EXPECT_EQ(kept(0), "--3--3");
}

TEST_P(ContextTest, RefusesWhatWouldAbortLlamaCpp) {
    Context context(model_, {.cells = 32, .threads = 1});
    using Batch = std::vector<Decoder::Input>;
    EXPECT_ERROR(context.forward(Batch{{0, 99999}}), InvalidInput, "99999");
    EXPECT_ERROR(context.forward(Batch{{7, 10}}), InvalidInput, "slot 7");
    EXPECT_ERROR(context.forward(Batch(33, {0, 10})), ContextOverflow, "32");
    EXPECT_TRUE(context.forward(Batch(32, {0, 10})));
}

INSTANTIATE_TEST_SUITE_P(Architectures, ContextTest,
                         ::testing::Values(TinyArchitecture::Llama, TinyArchitecture::SlidingWindow,
                                           TinyArchitecture::Mamba, TinyArchitecture::Hybrid));

}  // namespace
}  // namespace surefoot::testing
