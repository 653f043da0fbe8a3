// Whole models on our kernels: they agree with llama.cpp's, and their logits do not depend on the batch.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include "kernels/instruction_set.h"
#include "model/context.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"
#include "support/tiny_model.h"

namespace surefoot {
namespace {

using testing::TinyArchitecture;
using testing::TinyModel;
using testing::TinyWeights;
using Logits = std::vector<std::vector<float>>;

class ChosenInstructionSet {
public:
    explicit ChosenInstructionSet(std::string_view name) { setenv("SUREFOOT_ISA", std::string(name).c_str(), 1); }
    ~ChosenInstructionSet() { unsetenv("SUREFOOT_ISA"); }
};

class OnKernels : public ::testing::Test {
protected:
    void SetUp() override {
        if (kernels::supported_instruction_sets().empty()) GTEST_SKIP() << "this CPU has no kernels";
    }

    std::unique_ptr<Context> open(const TinyModel& description, Kernels kernels, int threads = 1) {
        if (path.empty()) path = write_tiny_model(folder.path() / "model.gguf", description);
        auto model = std::make_shared<const Model>(path, ModelOptions{.kernels = kernels, .gpu_layers = 0});
        return std::make_unique<Context>(model, ContextOptions{.cells = 768, .slots = 3, .threads = threads});
    }

    Tokens random_tokens(std::size_t count) {
        Tokens tokens(count);
        for (Token& token : tokens) token = static_cast<Token>(random() % 300);
        return tokens;
    }

    // The logits after each token.
    static Logits feed(Context& context, const Tokens& tokens, std::size_t chunk) {
        context.truncate(0, 0);
        Logits logits;
        for (std::size_t first = 0; first < tokens.size(); first += chunk) {
            std::vector<Decoder::Input> batch;
            for (std::size_t at = first; at < std::min(tokens.size(), first + chunk); ++at) {
                batch.push_back({0, tokens[at], true});
            }
            EXPECT_TRUE(context.forward(batch));
            for (std::size_t input = 0; input < batch.size(); ++input) {
                logits.emplace_back(context.logits(input).begin(), context.logits(input).end());
            }
        }
        return logits;
    }

    void expect_agreement_with_stock(const TinyModel& description) {
        const auto own = open(description, Kernels::Auto);
        const auto stock = open(description, Kernels::Stock);
        EXPECT_FALSE(stock->batch_invariant());
        const Tokens tokens = random_tokens(24);
        const Logits actual = feed(*own, tokens, 7);
        const Logits expected = feed(*stock, tokens, 7);
        EXPECT_NE(actual, expected) << "both ran on the same kernels";
        double error = 0;
        double size = 0;
        for (std::size_t row = 0; row < actual.size(); ++row) {
            for (std::size_t id = 0; id < actual[row].size(); ++id) {
                error += std::pow(actual[row][id] - expected[row][id], 2);
                size += std::pow(expected[row][id], 2);
            }
        }
        EXPECT_LT(std::sqrt(error / size), 0.05);
    }

    const testing::ScratchFolder folder;
    std::string path;
    std::mt19937 random{1};
};

class CoveredModel : public OnKernels, public ::testing::WithParamInterface<TinyModel> {};

TEST_P(CoveredModel, AgreesWithStockKernelsInTheSameProcess) { expect_agreement_with_stock(GetParam()); }

// Three sequences take turns at random: they grow in chunks of any size, lose their tails and take over each
// other's prefixes, which scatters their cells. Each follows one of two texts that begin alike.
TEST_P(CoveredModel, HasTheSameLogitsInAnyBatchOnAnyInstructionSet) {
    constexpr std::size_t length = 150;
    constexpr std::size_t common = 131;
    std::array<Tokens, 2> texts{random_tokens(length), random_tokens(length)};
    std::copy_n(texts[0].begin(), common, texts[1].begin());
    const auto alone = open(GetParam(), Kernels::Auto);
    ASSERT_TRUE(alone->batch_invariant());
    const std::array expected{feed(*alone, texts[0], 1), feed(*alone, texts[1], 50)};

    for (const kernels::InstructionSet* set : kernels::supported_instruction_sets()) {
        const ChosenInstructionSet chosen(set->name);
        const auto context = open(GetParam(), Kernels::Auto, 2);
        for (int step = 0; step < 12; ++step) {
            std::vector<Decoder::Input> batch;
            std::vector<const std::vector<float>*> wanted;
            for (Slot slot = 0; slot < 3; ++slot) {
                if (random() % 8 == 0) context->share((slot + 1) % 3, slot, common);
                const std::size_t held = context->tokens(slot).size();
                context->truncate(slot, held - std::min<std::size_t>(held, random() % 5 + (held == length ? 1 : 0)));
                const std::size_t first = context->tokens(slot).size();
                const std::size_t last = std::min(length, first + 1 + random() % (step % 3 == 0 ? 90 : 6));
                for (std::size_t at = first; at < last; ++at) {
                    batch.push_back({slot, texts[slot % 2][at], last - at <= 6});
                    wanted.push_back(&expected[slot % 2][at]);
                }
            }
            ASSERT_TRUE(context->forward(batch));
            for (std::size_t input = 0; input < batch.size(); ++input) {
                if (!batch[input].wants_logits) continue;
                const std::span<float> logits = context->logits(input);
                ASSERT_EQ(std::memcmp(logits.data(), wanted[input]->data(), logits.size_bytes()), 0)
                    << set->name << ", step " << step << ", input " << input;
            }
        }
        EXPECT_TRUE(context->batch_invariant());
    }
}

INSTANTIATE_TEST_SUITE_P(
    Models, CoveredModel,
    ::testing::Values(
        TinyModel{.weights = TinyWeights::F32, .width = 48, .feed_forward = 101},
        TinyModel{.weights = TinyWeights::F16, .tied_output = true},
        TinyModel{.weights = TinyWeights::Q8_0, .width = 96, .heads = 6, .kv_heads = 2, .tied_output = true},
        TinyModel{.weights = TinyWeights::Q4_0, .kv_heads = 2},
        TinyModel{.weights = TinyWeights::Q4_K, .width = 256, .feed_forward = 256},
        TinyModel{.weights = TinyWeights::Q6_K, .width = 256, .feed_forward = 256, .tied_output = true},
        TinyModel{.architecture = TinyArchitecture::SlidingWindow, .weights = TinyWeights::Q5_0, .window = 40}),
    [](const auto& test) { return std::to_string(test.index); });

class UncoveredModel : public OnKernels, public ::testing::WithParamInterface<TinyModel> {};

TEST_P(UncoveredModel, RunsButClaimsNoInvariance) {
    expect_agreement_with_stock(GetParam());
    EXPECT_FALSE(open(GetParam(), Kernels::Auto)->batch_invariant());
}

INSTANTIATE_TEST_SUITE_P(
    Models, UncoveredModel,
    ::testing::Values(TinyModel{.architecture = TinyArchitecture::Mamba, .weights = TinyWeights::F16},
                      TinyModel{.architecture = TinyArchitecture::Hybrid, .weights = TinyWeights::Q8_0},
                      TinyModel{.width = 24}),  // its heads are 12 wide
    [](const auto& test) { return std::to_string(test.index); });

TEST_F(OnKernels, TheEnvironmentChoosesAnInstructionSetOrIsRefusedByName) {
    for (const kernels::InstructionSet* set : kernels::supported_instruction_sets()) {
        const ChosenInstructionSet chosen(set->name);
        EXPECT_EQ(kernels::chosen_instruction_set(), set);
    }
    const ChosenInstructionSet chosen("mmx");
    EXPECT_ERROR(open({}, Kernels::Auto), Unsupported, "SUREFOOT_ISA is 'mmx'");
}

}  // namespace
}  // namespace surefoot
