// Whole models on our kernels: they agree with llama.cpp's, and their logits do not depend on the batch.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include "kernels/instruction_set.h"
#include "model/context.h"
#include "support/any_architecture.h"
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

struct Specimen {
    std::string name;
    std::function<std::string(const std::filesystem::path&)> write;
    CacheType cache_type = CacheType::F16;
};

void PrintTo(const Specimen& specimen, std::ostream* stream) { *stream << specimen.name; }

Specimen tiny(const std::string& name, const TinyModel& model) {
    return {name, [=](const std::filesystem::path& path) { return write_tiny_model(path, model); }};
}

Specimen architecture(const std::string& name, ggml_type type = GGML_TYPE_Q8_0, bool experts = false) {
    return {name,
            [=](const std::filesystem::path& path) { return testing::write_architecture(path, name, type, experts); }};
}

Specimen experts(const std::string& name, ggml_type type) {
    Specimen specimen = architecture(name, type, true);
    specimen.name += " with experts";
    return specimen;
}

Specimen with_q8_cache(Specimen specimen) {
    specimen.name += " with a Q8_0 cache";
    specimen.cache_type = CacheType::Q8_0;
    return specimen;
}

class OnKernels : public ::testing::TestWithParam<Specimen> {
protected:
    void SetUp() override {
        ASSERT_FALSE(kernels::supported_instruction_sets().empty()) << "this test needs a CPU with AVX2 and FMA";
    }

    std::unique_ptr<Context> open(Kernels kernels, int threads = 1, std::optional<std::uint64_t> memory = {}) {
        if (path.empty()) path = GetParam().write(folder.path() / "model.gguf");
        auto model =
            std::make_shared<const Model>(path, ModelOptions{.kernels = kernels, .gpu_layers = 0, .memory = memory});
        return std::make_unique<Context>(
            model, ContextOptions{.cells = 768, .slots = 3, .threads = threads, .cache_type = GetParam().cache_type});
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

    void expect_agreement_with_stock() {
        const auto own = open(Kernels::Auto);
        const auto stock = open(Kernels::Stock);
        EXPECT_FALSE(stock->batch_invariant());
        const Tokens tokens = random_tokens(24);
        const Logits actual = feed(*own, tokens, 7);
        const Logits expected = feed(*stock, tokens, 7);
        EXPECT_NE(actual, expected) << "both ran on the same kernels";
        std::vector<double> errors;
        for (std::size_t row = 0; row < actual.size(); ++row) {
            double error = 0;
            double size = 0;
            for (std::size_t id = 0; id < actual[row].size(); ++id) {
                error += std::pow(actual[row][id] - expected[row][id], 2);
                size += std::pow(expected[row][id], 2);
            }
            errors.push_back(error / size);
        }
        // Where a router's scores nearly tie, other rounding sends the token to another expert.
        std::ranges::sort(errors);
        if (GetParam().name.ends_with("experts")) errors.resize(errors.size() - 2);
        EXPECT_LT(std::sqrt(std::reduce(errors.begin(), errors.end()) / double(errors.size())), 0.05);
    }

    const testing::ScratchFolder folder;
    std::string path;
    std::mt19937 random{1};
};

class CoveredModel : public OnKernels {};

TEST_P(CoveredModel, AgreesWithStockKernelsInTheSameProcess) { expect_agreement_with_stock(); }

// Three sequences take turns at random: they grow in chunks of any size, lose their tails and take over each
// other's prefixes, which scatters their cells. Each follows one of two texts that begin alike.
TEST_P(CoveredModel, HasTheSameLogitsInAnyBatchOnAnyInstructionSet) {
    constexpr std::size_t length = 150;
    constexpr std::size_t common = 131;
    std::array<Tokens, 2> texts{random_tokens(length), random_tokens(length)};
    std::copy_n(texts[0].begin(), common, texts[1].begin());
    const auto alone = open(Kernels::Auto);
    ASSERT_TRUE(alone->batch_invariant());
    const std::array expected{feed(*alone, texts[0], 1), feed(*alone, texts[1], 50)};

    for (const kernels::InstructionSet* set : kernels::supported_instruction_sets()) {
        const ChosenInstructionSet chosen(set->name);
        const auto context = open(Kernels::Auto, 2);
        for (int step = 0; step < 12; ++step) {
            std::vector<Decoder::Input> batch;
            std::vector<const std::vector<float>*> wanted;
            for (Slot slot = 0; slot < 3; ++slot) {
                if (random() % 8 == 0) context->share((slot + 1) % 3, slot, common);
                if (random() % 2 == 0) context->checkpoint(slot, true);
                const std::size_t held = context->tokens(slot).size();
                context->truncate(slot, held - std::min<std::size_t>(held, held == length ? 9 : random() % 2 * 3));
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

// Two sequences grow by random trees and keep a random branch of each, until they are longer than any window.
TEST_P(CoveredModel, GivesEachNodeOfATreeTheLogitsOfItsPathAlone) {
    const auto context = open(Kernels::Auto, 2);
    const auto alone = open(Kernels::Auto);
    ASSERT_EQ(context->shape().trees, !context->shape().recurrent);
    for (int step = 0; step < 16 && context->shape().trees; ++step) {
        std::vector<Decoder::Input> batch;
        std::vector<Tokens> paths;
        const auto add = [&](Slot slot, std::optional<std::size_t> parent) {
            batch.push_back({slot, random_tokens(1)[0], true, parent});
            paths.push_back(Tokens(parent ? paths[*parent] : context->tokens(slot)));
            paths.back().push_back(batch.back().token);
        };
        std::vector<std::size_t> kept;
        for (Slot slot = 0; slot < 2; ++slot) {
            add(slot, std::nullopt);
            std::size_t level = batch.size() - 1;
            for (int depth = 0; depth < 3; ++depth) {
                const std::size_t end = batch.size();
                for (std::size_t left = 1 + random() % 3; left > 0; --left) add(slot, level + random() % (end - level));
                level = end;
            }
            kept.push_back(batch.size() - 1 - random() % 4);
        }
        ASSERT_TRUE(context->forward(batch));
        for (std::size_t input = 0; input < batch.size(); input += step % 5 == 0 ? 1 : batch.size()) {
            const std::span<float> logits = context->logits(input);
            ASSERT_EQ(std::vector(logits.begin(), logits.end()), feed(*alone, paths[input], 64).back())
                << "step " << step << ", input " << input;
        }
        for (const std::size_t input : kept) {
            context->keep_branch(input);
            ASSERT_EQ(context->tokens(batch[input].slot), paths[input]);
        }
    }
}

// With no memory every matrix stays in the file, and with a little, the first few are packed.
TEST_P(CoveredModel, HasTheSameLogitsWhenItsWeightsDoNotFitInMemory) {
    const Tokens tokens = random_tokens(12);
    const Logits expected = feed(*open(Kernels::Auto), tokens, 12);
    for (const std::uint64_t memory : {0, 60000}) {
        const auto mapped = open(Kernels::Auto, 2, memory);
        EXPECT_TRUE(mapped->batch_invariant());
        EXPECT_EQ(feed(*mapped, tokens, 5), expected) << memory;
    }
}

const std::vector<Specimen> covered{
    tiny("F32", {.width = 48, .feed_forward = 101}),
    tiny("F16 tied", {.weights = TinyWeights::F16, .tied_output = true}),
    tiny("Q8_0 tied", {.weights = TinyWeights::Q8_0, .width = 96, .heads = 6, .kv_heads = 2, .tied_output = true}),
    tiny("Q4_K", {.weights = TinyWeights::Q4_K, .width = 256, .feed_forward = 256}),
    tiny("Q6_K tied", {.weights = TinyWeights::Q6_K, .width = 256, .feed_forward = 256, .tied_output = true}),
    tiny("window", {.architecture = TinyArchitecture::SlidingWindow, .weights = TinyWeights::Q5_0, .window = 40}),
    tiny("Mamba", {.architecture = TinyArchitecture::Mamba, .weights = TinyWeights::Q8_0}),
    tiny("Jamba", {.architecture = TinyArchitecture::Hybrid, .weights = TinyWeights::Q4_0}),
    architecture("gpt2"),
    architecture("gemma2", GGML_TYPE_Q5_1),
    architecture("phi3", GGML_TYPE_Q4_1),
    architecture("qwen3", GGML_TYPE_BF16),
    architecture("qwen35"),
    architecture("qwen2", GGML_TYPE_IQ4_NL),
    experts("qwen3moe", GGML_TYPE_Q4_0),
    experts("gpt-oss", GGML_TYPE_MXFP4),
    experts("llama", GGML_TYPE_F16),
    experts("granitemoe", GGML_TYPE_Q8_0),
    experts("qwen35moe", GGML_TYPE_Q8_0),
    experts("deepseek2", GGML_TYPE_Q8_0),
    with_q8_cache(architecture("gemma2")),
    with_q8_cache(tiny("rotated heads", {.weights = TinyWeights::Q8_0, .width = 128}))};
INSTANTIATE_TEST_SUITE_P(Models, CoveredModel, ::testing::ValuesIn(covered));

class UncoveredModel : public OnKernels {};

TEST_P(UncoveredModel, RunsButClaimsNoInvariance) {
    expect_agreement_with_stock();
    EXPECT_FALSE(open(Kernels::Auto)->batch_invariant());
}

const std::vector<Specimen> uncovered{tiny("heads of width 12", {.width = 24}), architecture("qwen2", GGML_TYPE_NVFP4),
                                      architecture("bloom")};  // ALiBi
INSTANTIATE_TEST_SUITE_P(Models, UncoveredModel, ::testing::ValuesIn(uncovered));

TEST(InstructionSets, AreChosenByTheEnvironmentOrRefusedByName) {
    for (const kernels::InstructionSet* set : kernels::supported_instruction_sets()) {
        const ChosenInstructionSet chosen(set->name);
        EXPECT_EQ(kernels::chosen_instruction_set(), set);
    }
    const ChosenInstructionSet chosen("mmx");
    EXPECT_ERROR(kernels::chosen_instruction_set(), Unsupported, "SUREFOOT_ISA is 'mmx'");
}

}  // namespace
}  // namespace surefoot
