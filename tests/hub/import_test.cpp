#include "hub/import.h"

#include <ggml-cpp.h>
#include <gmock/gmock.h>
#include <llama.h>

#include <fstream>
#include <limits>

#include <fmt/core.h>

#include "base/text.h"
#include "hub/checkpoint.h"
#include "hub/pull.h"
#include "hub/store.h"
#include "model/context.h"
#include "model/footprint.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"

namespace surefoot::hub {
namespace {

namespace fs = std::filesystem;
using testing::Checkpoint;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::Pointwise;

class Gguf {
public:
    explicit Gguf(const fs::path& path) {
        ggml_context* tensors = nullptr;
        metadata_.reset(gguf_init_from_file(path.c_str(), {false, &tensors}));
        tensors_.reset(tensors);
    }

    // Each tensor's type and bytes, by name.
    std::map<std::string, std::string> tensors() const {
        std::map<std::string, std::string> all;
        for (std::int64_t i = 0; i < gguf_get_n_tensors(metadata_.get()); ++i) {
            const ggml_tensor* tensor = ggml_get_tensor(tensors_.get(), gguf_get_tensor_name(metadata_.get(), i));
            all[tensor->name]
                .append(ggml_type_name(tensor->type))
                .append(static_cast<char*>(tensor->data), ggml_nbytes(tensor));
        }
        return all;
    }

    std::vector<float> floats(const char* name) const {
        const ggml_tensor* tensor = ggml_get_tensor(tensors_.get(), name);
        return {static_cast<float*>(tensor->data), static_cast<float*>(tensor->data) + ggml_nelements(tensor)};
    }

private:
    gguf_context_ptr metadata_;
    ggml_context_ptr tensors_;
};

std::vector<float> logits_of(const fs::path& path) {
    Context context(std::make_shared<Model>(path, ModelOptions{.kernels = Kernels::Stock}),
                    {.cells = 64, .threads = 1});
    std::vector<Decoder::Input> batch;
    for (const Token token : {72, 256, 108, 33, 9, 200}) batch.push_back({0, token, token == 200});
    EXPECT_TRUE(context.forward(batch));
    const std::span<float> logits = context.logits(batch.size() - 1);
    return {logits.begin(), logits.end()};
}

class Importing : public ::testing::Test {
protected:
    fs::path save(const Checkpoint& checkpoint) {
        return checkpoint.save(scratch_.path() / fmt::format("model{}", ++saved_));
    }
    fs::path import(const fs::path& folder, const std::string& quant = "f32") const {
        return pull({ModelName::Kind::Folder, folder, quant}, settings_);
    }
    fs::path import(const Checkpoint& checkpoint, const std::string& quant = "f32") {
        return import(save(checkpoint), quant);
    }
    // A llama with `patch` merged into one of its JSON files.
    fs::path import_patched(Json Checkpoint::* file, const char* patch) {
        Checkpoint checkpoint("llama", 64, 1);
        (checkpoint.*file).merge_patch(Json::parse(patch));
        return import(checkpoint);
    }

    testing::ScratchFolder scratch_;
    Settings settings_{.store = scratch_.path() / "store"};
    int saved_ = 0;
};

TEST_F(Importing, EveryArchitectureRunsAndQuantizesCloseToItsSource) {
    for (const char* architecture : {"llama", "qwen2", "qwen3", "gpt2", "smollm3", "granite"}) {
        const fs::path folder = save(Checkpoint(architecture));
        const std::vector<float> exact = logits_of(import(folder));
        ASSERT_EQ(exact.size(), Checkpoint::vocabulary);
        EXPECT_THAT(logits_of(import(folder, "f16")), Pointwise(FloatNear(0.02F), exact)) << architecture;
        EXPECT_THAT(logits_of(import(folder, "")), Pointwise(FloatNear(0.3F), exact)) << architecture;
        EXPECT_EQ(import(folder, ""), import(folder, "q8_0"));
    }
}

// In transformers the two are one computation. In llama.cpp only qwen2 rotates the rows as they are stored.
TEST_F(Importing, ReorderedLlamaRowsGiveTheLogitsOfQwen2) {
    EXPECT_THAT(logits_of(import(Checkpoint("llama"))),
                Pointwise(FloatNear(0.01F), logits_of(import(Checkpoint("qwen2")))));
}

// A Granite whose multipliers all matter.
Checkpoint granite(const std::string& architecture, const char* patch = "{}") {
    Checkpoint checkpoint(architecture);
    checkpoint.config.update({{"embedding_multiplier", 3},
                              {"attention_multiplier", 0.125},
                              {"residual_multiplier", 0.5},
                              {"logits_scaling", 2}});
    checkpoint.config.merge_patch(Json::parse(patch));
    if (checkpoint.config.value("num_local_experts", 1) == 0) {
        std::erase_if(checkpoint.tensors,
                      [](const auto& tensor) { return contains(tensor.first, "block_sparse_moe"); });
    }
    return checkpoint;
}

// As granite-4.0-350m is: a hybrid mixture of experts by name, with neither Mamba nor experts.
Checkpoint dense_granite_4() {
    Checkpoint checkpoint = granite("granitemoehybrid", R"({"num_local_experts": 0, "num_experts_per_tok": 0,
        "position_embedding_type": "rope", "layer_types": ["attention", "attention"]})");
    std::erase_if(checkpoint.tensors, [](const auto& tensor) { return contains(tensor.first, "mamba"); });
    for (const auto& [name, tensor] : Checkpoint("llama", 64, 1).tensors) {
        if (contains(name, "self_attn")) checkpoint.tensors[name] = tensor;
    }
    return checkpoint;
}

// The expected values are the first logits that transformers 5.27 computes for these checkpoints, at F32.
TEST_F(Importing, GraniteAndSmolLm3GiveTheLogitsOfTransformers) {
    const auto expect = [&](const Checkpoint& checkpoint, const char* architecture,
                            const std::vector<float>& expected) {
        const fs::path path = import(checkpoint);
        EXPECT_EQ(Model(path).metadata("general.architecture"), architecture);
        std::vector<float> logits = logits_of(path);
        logits.resize(expected.size());
        EXPECT_THAT(logits, Pointwise(FloatNear(0.004F), expected)) << checkpoint.config;
    };
    expect(granite("granite"), "granite", {0.4475F, 0.3571F, 0.0060F, 0.6745F, 0.2477F});
    expect(granite("granitemoe"), "granitemoe", {0.3450F, 0.4900F, 1.8152F, -0.7517F, 0.0604F});
    expect(dense_granite_4(), "granite", {0.5762F, 0.7621F, 1.1013F, -0.3824F, 0.2505F});
    expect(granite("granitemoehybrid", R"({"position_embedding_type": "rope"})"), "granitehybrid",
           {0.1201F, -0.1855F, 1.7432F, -0.2781F, 0.6182F});
    expect(granite("granitemoehybrid", R"({"num_local_experts": 0, "position_embedding_type": "nope"})"),
           "granitehybrid", {-0.0186F, -0.4262F, 1.0693F, 0.2290F, 0.9107F});
    expect(Checkpoint("smollm3", 64, 4), "smollm3", {1.8183F, 1.3009F, 1.6754F, 0.5008F, -0.3088F});
}

TEST_F(Importing, TheDefaultTypeOfAGraniteRunsWhollyOnOurKernels) {
    const auto footprint_of = [](const fs::path& path) {
        return measure_footprint(std::make_shared<const Model>(path, ModelOptions{.gpu_layers = 0, .weights = false}),
                                 256);
    };
    const Footprint dense = footprint_of(import(dense_granite_4(), ""));
    ASSERT_FALSE(dense.instruction_set.empty()) << "this test needs a CPU with AVX2 and FMA";
    EXPECT_EQ(dense.coverage, 1);
    EXPECT_TRUE(dense.batch_invariant);
    const Footprint mixture = footprint_of(import(granite("granitemoe"), ""));
    EXPECT_THAT(mixture.stock, ElementsAre());
    EXPECT_EQ(mixture.coverage, 1);
    EXPECT_TRUE(mixture.batch_invariant);
}

TEST_F(Importing, RefusesAGraniteOrASmolLm3ThatWouldComputeOtherwise) {
    const auto hybrid = [&](const char* patch) { return import(granite("granitemoehybrid", patch)); };
    EXPECT_ERROR(hybrid(R"({"mamba_n_groups": 2})"), Unsupported, "mamba_n_groups");
    EXPECT_ERROR(hybrid(R"({"mamba_expand": 1})"), Unsupported, "mamba_expand");
    EXPECT_ERROR(hybrid(R"({"time_step_limit": [0, 5]})"), Unsupported, "time_step_limit");
    EXPECT_ERROR(hybrid(R"({"mamba_conv_bias": false})"), Unsupported, "mamba_conv_bias");
    EXPECT_ERROR(hybrid(R"({"layer_types": ["mamba", "sliding_attention"]})"), Unsupported, "layer_types");
    EXPECT_ERROR(hybrid(R"({"layer_types": ["mamba", "mamba"]})"), Unsupported, "layer_types");
    EXPECT_ERROR(hybrid(R"({"layer_types": ["attention"]})"), InvalidModel, "must list every layer");
    EXPECT_ERROR(hybrid(R"({"num_experts_per_tok": 5})"), InvalidModel, "from 1 to 4");
    EXPECT_ERROR(hybrid(R"({"mamba_n_heads": 7})"), InvalidModel, "must divide");
    Checkpoint smollm3("smollm3");
    smollm3.config["no_rope_layers"] = {1, 0};
    EXPECT_ERROR(import(smollm3), Unsupported, "no_rope_layers");
}

TEST_F(Importing, ASplitThatRemovesAllButItsMatchesIsolatesThem) {
    Checkpoint checkpoint("llama", 64, 1);
    checkpoint.tokenizer["pre_tokenizer"] = Json::parse(R"json({"type": "Sequence", "pretokenizers": [
        {"type": "Split", "behavior": "Removed", "invert": true, "pattern": {"Regex":
         "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}{1,3}| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"}},
        {"type": "ByteLevel", "add_prefix_space": false, "use_regex": false}]})json");
    checkpoint.tokenizer["model"]["vocab"]["34"] = 260;
    checkpoint.tokenizer["model"]["merges"].push_back("3 4");
    // Digits go in threes.
    EXPECT_THAT(load_vocabulary(import(checkpoint))->encode("123434"), ElementsAre('1', '2', '3', '4', 260));
    checkpoint.tokenizer["pre_tokenizer"]["pretokenizers"][0]["invert"] = false;
    EXPECT_ERROR(import(checkpoint), Unsupported, "pre_tokenizer");
}

TEST_F(Importing, KeepsThePublishersSamplingSettings) {
    const fs::path folder = save(Checkpoint("llama", 64, 1));
    std::ofstream(folder / "generation_config.json") << R"({"temperature": 0.5, "top_k": 20, "top_p": "high"})";
    const Model model(import(folder));
    EXPECT_EQ(std::stod(model.metadata("general.sampling.temp")), 0.5);
    EXPECT_EQ(model.metadata("general.sampling.top_k"), "20");
    EXPECT_EQ(model.metadata("general.sampling.top_p"), "");
}

TEST_F(Importing, TransposesGpt2MatricesThatSpanSeveralSlabs) {
    constexpr std::size_t width = 384;
    const Checkpoint checkpoint("gpt2", width, 1);
    const std::vector<float>& source = checkpoint.tensors.at("h.0.mlp.c_fc.weight").values;
    std::vector<float> expected(source.size());
    for (std::size_t i = 0; i < source.size(); ++i) expected[i % (4 * width) * width + i / (4 * width)] = source[i];
    EXPECT_TRUE(Gguf(import(checkpoint)).floats("blk.0.ffn_up.weight") == expected);
}

TEST_F(Importing, SourceTypeAndShardingDoNotChangeTheResult) {
    Checkpoint checkpoint("llama");
    const auto expected = Gguf(import(checkpoint)).tensors();
    for (const char* type : {"F16", "BF16"}) {
        checkpoint.type = type;
        ++checkpoint.shards;
        EXPECT_TRUE(Gguf(import(checkpoint)).tensors() == expected) << type;
    }
}

TEST_F(Importing, WritesTheTensorsThatLlamaQuantizeWrites) {
    for (const auto& [architecture, width] : {std::pair("llama", 256), {"llama", 96}, {"granitemoehybrid", 96}}) {
        const fs::path folder = save(Checkpoint(architecture, width));
        for (const char* quant : {"q8_0", "q4_0", "q4_k_m", "iq4_xs", "mxfp4"}) {
            llama_model_quantize_params options = llama_model_quantize_default_params();
            options.ftype = static_cast<llama_ftype>(find_quantization(quant).file_type);
            const fs::path reference = scratch_.path() / "reference.gguf";
            ASSERT_EQ(llama_model_quantize(import(folder).c_str(), reference.c_str(), &options), 0U);
            EXPECT_TRUE(Gguf(import(folder, quant)).tensors() == Gguf(reference).tensors())
                << architecture << " " << quant << " " << width;
        }
    }
}

TEST_F(Importing, TiedOutputIsStoredOnce) {
    EXPECT_FALSE(Gguf(import_patched(&Checkpoint::config, R"({"tie_word_embeddings": true})"))
                     .tensors()
                     .contains("output.weight"));
}

TEST_F(Importing, ATiedEmbeddingMayBeSavedAsTheOutput) {
    Checkpoint checkpoint("qwen3");
    checkpoint.config["tie_word_embeddings"] = true;
    checkpoint.tensors.erase("model.embed_tokens.weight");
    EXPECT_TRUE(Gguf(import(checkpoint)).floats("token_embd.weight") == checkpoint.tensors["lm_head.weight"].values);
}

TEST_F(Importing, ReadsRopeSettingsInBothSpellings) {
    const auto logits = [&](const char* patch) { return logits_of(import_patched(&Checkpoint::config, patch)); };
    const auto old_style = logits(R"({"rope_theta": 50, "rope_scaling": {"type": "linear", "factor": 2}})");
    EXPECT_EQ(old_style, logits(R"({"rope_parameters": {"rope_type": "linear", "factor": 2, "rope_theta": 50}})"));
    EXPECT_NE(old_style, logits(R"({"rope_theta": 50})"));
    EXPECT_NE(logits("{}"), logits(R"({"rope_theta": 50})"));
}

TEST_F(Importing, Llama3SlowsOnlyTheLongRotations) {
    const fs::path path = import_patched(&Checkpoint::config, R"({"rope_scaling": {"rope_type": "llama3", "factor": 8,
        "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 128}})");
    EXPECT_THAT(Gguf(path).floats("rope_freqs.weight"), ElementsAre(1, 1, FloatNear(2.338F, 0.002F), 8, 8, 8, 8, 8));
}

TEST_F(Importing, KeepsTheTokenizerAndItsTemplate) {
    const Model model(import(Checkpoint("llama")));
    const Vocabulary& vocabulary = *model.vocabulary();
    EXPECT_EQ(vocabulary.size(), Checkpoint::vocabulary);
    EXPECT_THAT(vocabulary.encode("he é<think>"), ElementsAre(256, ' ', 0xC3, 0xA9, 259));
    EXPECT_TRUE(vocabulary.is_control(258));
    EXPECT_EQ(vocabulary.framing().eos, 257);
    EXPECT_FALSE(vocabulary.framing().add_bos);
    EXPECT_EQ(model.metadata("tokenizer.chat_template"), "{{ messages[0].content }}");
}

TEST_F(Importing, TakesBosEndsAndTemplatesFromWhereverTheyAreKept) {
    Checkpoint checkpoint("llama");
    checkpoint.tokenizer["post_processor"] = Json::parse(R"({"type": "Sequence", "processors": [{"type": "ByteLevel"},
        {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "<|begin|>"}}, {"Sequence": {"id": "A"}}]}]})");
    checkpoint.tokenizer_config.merge_patch(Json::parse(R"({"bos_token": {"content": "<|begin|>"},
        "added_tokens_decoder": {"260": {"content": "<stop>", "special": true}, "900": {"content": "<pad>"}},
        "chat_template": [{"name": "default", "template": "old"}, {"name": "tool_use", "template": "tools"}]})"));
    const fs::path folder = save(checkpoint);
    std::ofstream(folder / "generation_config.json") << R"({"eos_token_id": [257, 260]})";
    std::ofstream(folder / "chat_template.jinja") << "new";

    const Model model(import(folder));
    EXPECT_TRUE(model.vocabulary()->framing().add_bos);
    EXPECT_EQ(model.vocabulary()->framing().bos, 258);
    EXPECT_THAT(model.vocabulary()->end_tokens(), ElementsAre(257, 260));
    EXPECT_EQ(model.metadata("tokenizer.chat_template"), "new");
    EXPECT_EQ(model.metadata("tokenizer.chat_template.tool_use"), "tools");
}

TEST_F(Importing, SentencePieceMergesInTheirOrder) {
    Checkpoint checkpoint("llama");
    checkpoint.tokenizer = Json::parse(R"({"pre_tokenizer": {"type": "Metaspace", "prepend_scheme": "first"},
        "model": {"type": "BPE", "byte_fallback": true, "merges": ["b c", "a b"],
                  "vocab": {"<|end|>": 0, "▁": 257, "a": 258, "b": 259, "c": 260, "ab": 261, "bc": 262}}})");
    for (int byte = 0; byte < 256; ++byte)
        checkpoint.tokenizer["model"]["vocab"][fmt::format("<0x{:02X}>", byte)] = byte + 1;
    EXPECT_THAT(load_vocabulary(import(checkpoint))->encode_start("abc!"), ElementsAre(257, 258, 262, '!' + 1));
}

TEST_F(Importing, VocabAndMergesStandInForTokenizerJson) {
    const Checkpoint checkpoint("gpt2");
    const fs::path folder = save(checkpoint);
    fs::remove(folder / "tokenizer.json");
    EXPECT_ERROR(import(folder), Unsupported, "no tokenizer.json");
    std::ofstream(folder / "vocab.json") << checkpoint.tokenizer["model"]["vocab"];
    std::ofstream(folder / "merges.txt") << "#version: 0.2\r\nh e\r\n";
    std::ofstream(folder / "added_tokens.json") << R"({"<|end|>": 257})";
    EXPECT_THAT(load_vocabulary(import(folder))->encode("the"), ElementsAre('t', 256));
}

TEST_F(Importing, TwoIdsWithOneTextStillLoad) {
    const fs::path path =
        import_patched(&Checkpoint::tokenizer_config, R"({"added_tokens_decoder": {"260": {"content": "<think>"}}})");
    EXPECT_THAT(load_vocabulary(path)->encode("<think>"), ElementsAre(260));
}

TEST_F(Importing, RefusesByNameWhatItCannotReproduce) {
    const auto config = &Checkpoint::config;
    const auto tokenizer = &Checkpoint::tokenizer;
    EXPECT_ERROR(import_patched(config, R"({"model_type": "mpnet"})"), Unsupported, "architecture \"mpnet\"");
    EXPECT_ERROR(import_patched(config, R"({"hidden_act": "relu"})"), Unsupported, "\"hidden_act\": \"relu\"");
    EXPECT_ERROR(import_patched(config, R"({"use_sliding_window": true})"), Unsupported, "use_sliding_window");
    EXPECT_ERROR(import_patched(config, R"({"rope_scaling": {"type": "longrope"}})"), Unsupported, "longrope");
    EXPECT_ERROR(import_patched(config, R"({"quantization_config": {"quant_method": "awq"}})"), Unsupported, "awq");
    EXPECT_ERROR(import_patched(tokenizer, R"({"model": {"type": "Unigram"}})"), Unsupported, "Unigram");
    EXPECT_ERROR(import_patched(tokenizer, R"({"normalizer": {"type": "Lowercase"}})"), Unsupported, "Lowercase");
    EXPECT_ERROR(import_patched(tokenizer, R"({"pre_tokenizer": {"type": "Whitespace"}})"), Unsupported, "Whitespace");

    Checkpoint checkpoint("llama");
    EXPECT_ERROR(import(checkpoint, "q9"), Unsupported, "\"q9\"; choose one of f32");
    checkpoint.add("score.weight", {2, 64});
    EXPECT_ERROR(import(checkpoint), Unsupported, "score.weight");
    checkpoint.type = "I32";
    EXPECT_ERROR(import(checkpoint), Unsupported, "is I32");
}

TEST_F(Importing, NamesWhatIsWrongWithADamagedCheckpoint) {
    const auto config = &Checkpoint::config;
    EXPECT_ERROR(import_patched(config, R"({"hidden_size": null})"), InvalidModel,
                 "\"hidden_size\" in config.json is missing");
    EXPECT_ERROR(import_patched(config, R"({"num_hidden_layers": 513})"), InvalidModel, "from 1 to 512");
    EXPECT_ERROR(import_patched(config, R"({"num_hidden_layers": 2})"), InvalidModel, "lack the tensor layers.1.");
    EXPECT_ERROR(import_patched(config, R"({"intermediate_size": 32})"), InvalidModel,
                 "[64, 64], but config.json calls for [32, 64]");
    EXPECT_ERROR(import_patched(config, R"({"vocab_size": 200})"), InvalidModel, "only 200 tokens");
    EXPECT_ERROR(import_patched(&Checkpoint::tokenizer, R"({"model": {"merges": [7]}})"), InvalidModel, "malformed");
    for (const char* ids :
         {R"({"model": {"vocab": {"he": -2.5}}})", R"({"added_tokens": [{"id": 1e30, "content": "x"}]})"})
        EXPECT_ERROR(import_patched(&Checkpoint::tokenizer, ids), InvalidModel, "malformed") << ids;

    Checkpoint checkpoint("llama");
    const fs::path weights = save(checkpoint) / "model.safetensors";
    fs::resize_file(weights, fs::file_size(weights) - 1);
    EXPECT_ERROR(import(weights.parent_path()), InvalidModel, "model.safetensors is truncated");
    std::ofstream(weights) << "version https://git-lfs.github.com/spec/v1\n";
    EXPECT_ERROR(import(weights.parent_path()), InvalidModel, "git lfs pull");

    float& value = checkpoint.tensors.at("lm_head.weight").values.back();
    value = std::numeric_limits<float>::quiet_NaN();
    EXPECT_ERROR(import(checkpoint), InvalidModel, "lm_head.weight holds nan");
    value = 1e6F;
    EXPECT_ERROR(import(checkpoint, "f16"), InvalidModel, "import it as bf16");
    EXPECT_TRUE(Store(settings_.store).list().empty());
}

TEST_F(Importing, AnyDamagedHeaderByteGivesAModelOrAnError) {
    const Checkpoint checkpoint("llama", 32, 1);
    const fs::path folder = save(checkpoint);
    const std::string sound = checkpoint.files().at("model.safetensors");
    int refused = 0;
    for (std::size_t at = 0; at < 200; at += 3) {
        std::string damaged = sound;
        damaged[at] = "9-\"[\xFF"[at % 5];
        std::ofstream(folder / "model.safetensors", std::ios::binary) << damaged;
        try {
            Import(folder).write(scratch_.path(), "out", find_quantization("q8_0"), [](const PullProgress&) {});
        } catch (const Error&) {
            ++refused;
        }
    }
    EXPECT_GT(refused, 50);
}

TEST_F(Importing, AFolderIsImportedAgainOnlyAfterItChanges) {
    Checkpoint checkpoint("llama");
    const fs::path folder = save(checkpoint);
    const fs::file_time_type first = fs::last_write_time(import(folder));
    EXPECT_EQ(fs::last_write_time(import(folder)), first);
    checkpoint.tokenizer_config["chat_template"] = "changed";
    checkpoint.save(folder);
    EXPECT_EQ(Model(import(folder)).metadata("tokenizer.chat_template"), "changed");
    EXPECT_EQ(Store(settings_.store).list().size(), 1U);
}

}  // namespace
}  // namespace surefoot::hub
