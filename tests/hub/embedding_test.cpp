// Importing encoders, and running them. tests/e2e/test_embeddings.py compares trained ones with sentence-transformers.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include <fmt/core.h>

#include "hub/checkpoint.h"
#include "hub/mock_hub.h"
#include "hub/pull.h"
#include "model/embedding_model.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"

namespace surefoot::hub {
namespace {

namespace fs = std::filesystem;
using testing::Checkpoint;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::Not;
using ::testing::Pointwise;

Checkpoint with_modules(Checkpoint checkpoint, const std::vector<std::string>& names, const char* pooling) {
    for (const std::string& name : names) {
        Json& modules = checkpoint.other_files["modules.json"];
        modules.push_back({{"type", "sentence_transformers.models." + name},
                           {"path", modules.empty() ? "" : fmt::format("{}_{}", modules.size(), name)}});
    }
    checkpoint.other_files["1_Pooling/config.json"] = Json::parse(pooling);
    return checkpoint;
}

Checkpoint pooled(const char* architecture, const char* pooling) {
    return with_modules(Checkpoint(architecture), {"Transformer", "Pooling"}, pooling);
}

Checkpoint renamed(Checkpoint checkpoint, const std::vector<std::pair<std::string, std::string>>& changes) {
    for (auto& [old_name, tensor] : std::exchange(checkpoint.tensors, {})) {
        std::string name = old_name;
        for (const auto& [from, to] : changes) {
            if (const std::size_t at = name.find(from); at != std::string::npos) name.replace(at, from.size(), to);
        }
        checkpoint.tensors[name] = std::move(tensor);
    }
    return checkpoint;
}

std::vector<float> vectors_of(EmbeddingModel& model, const std::vector<EmbeddingInput>& inputs) {
    std::vector<const EmbeddingInput*> batch;
    for (const EmbeddingInput& input : inputs) batch.push_back(&input);
    return model.run(batch);
}

class Encoders : public ::testing::Test {
protected:
    fs::path import(const Checkpoint& checkpoint, const std::string& quant = "f32") {
        const fs::path folder = checkpoint.save(scratch_.path() / fmt::format("model{}", ++saved_));
        return pull({ModelName::Kind::Folder, folder, quant}, settings_);
    }
    static EmbeddingModel open(const fs::path& path, Kernels kernels = Kernels::Auto) {
        return EmbeddingModel(path, {.model = {.kernels = kernels}, .threads = 1});
    }
    std::vector<float> vector_of(const Checkpoint& checkpoint, const EmbeddingInput& input = {{2, 5, 8, 9, 3}}) {
        EmbeddingModel model = open(import(checkpoint));
        return vectors_of(model, {input});
    }
    fs::path import_with(const char* file, const char* patch) {
        Checkpoint checkpoint("bert", 32, 1);
        const std::map<std::string, Json*> own = {{"config.json", &checkpoint.config},
                                                  {"tokenizer.json", &checkpoint.tokenizer},
                                                  {"tokenizer_config.json", &checkpoint.tokenizer_config}};
        (own.contains(file) ? *own.at(file) : checkpoint.other_files[file]).merge_patch(Json::parse(patch));
        return import(checkpoint);
    }

    testing::ScratchFolder scratch_;
    Settings settings_{.store = scratch_.path() / "store"};
    int saved_ = 0;
};

TEST_F(Encoders, APullFetchesTheModulesAndDefaultsToF16) {
    Checkpoint checkpoint = with_modules(Checkpoint("bert"), {"Transformer", "Pooling", "Normalize"},
                                         R"({"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false})");
    checkpoint.other_files["sentence_bert_config.json"] = {{"max_seq_length", 20}};
    testing::MockHub hub;
    hub.behaviour().files = checkpoint.files();
    settings_.endpoint = hub.url();
    const fs::path quantized = pull(parse_model_name("owner/repo:q8_0"), settings_);
    const fs::path path = pull(parse_model_name("owner/repo"), settings_);
    EXPECT_NE(path, quantized);
    EXPECT_EQ(path, pull(parse_model_name("owner/repo:f16"), settings_));
    const EmbeddingModel::Shape shape = open(path).shape();
    EXPECT_EQ(std::tuple(shape.kind, shape.pooling, shape.normalized, shape.dimensions, shape.length),
              std::tuple(ModelKind::Embedding, "cls", true, 64, 20));
}

TEST_F(Encoders, AModelOfAnotherKindIsRefused) {
    EXPECT_ERROR(Model(import(Checkpoint("bert"))), Unsupported, "it is an embedding model, which does not generate");
    EXPECT_ERROR(open(import(Checkpoint("llama"))), Unsupported, "it is a language model, which does not embed");
    EXPECT_ERROR(open(scratch_.write("m.gguf", "text")), InvalidModel, "not a GGUF");
}

TEST_F(Encoders, WhatWouldChangeTheVectorsIsRefusedByName) {
    const char* mean = R"({"pooling_mode": "mean"})";
    EXPECT_ERROR(import(with_modules(Checkpoint("bert"), {"Transformer", "Pooling", "Dense"}, mean)), Unsupported,
                 "sentence_transformers.models.Dense in \"2_Dense\"");
    EXPECT_ERROR(import(pooled("bert", R"({"pooling_mode_max_tokens": true})")), Unsupported,
                 "pooling_mode_max_tokens");
    EXPECT_ERROR(import(pooled("bert", R"({"pooling_mode": ["cls", "mean"]})")), Unsupported, "pooling_mode");
    for (const auto& [file, patch, named] : {
             std::tuple("config.json", R"({"hidden_act": "relu"})", "hidden_act"),
             {"config.json", R"({"position_embedding_type": "relative_key"})", "position_embedding_type"},
             {"config.json", R"({"architectures": ["BertForTokenClassification"]})", "architectures"},
             {"config.json",
              R"({"architectures": ["BertForSequenceClassification"], "id2label": {"0": "a", "1": "b"}})", "id2label"},
             {"tokenizer.json", R"({"normalizer": {"type": "NFKC"}})", "normalizer"},
             {"tokenizer.json", R"({"added_tokens": [{"id": 99, "content": "covid"}]})", "added_tokens"},
             {"tokenizer_config.json", R"({"tokenize_chinese_chars": false})", "tokenize_chinese_chars"},
             {"sentence_bert_config.json", R"({"modality_config": {"message": {}}})", "modality_config"},
             {"config_sentence_transformers.json", R"({"prompts": {"q": "query: "}, "default_prompt_name": "q"})",
              "default_prompt_name"},
         }) {
        EXPECT_ERROR(import_with(file, patch), Unsupported, named);
    }
}

TEST_F(Encoders, OlderAndDistilledNamesGiveTheSameModel) {
    Checkpoint bert("bert");
    std::ranges::fill(bert.tensors["embeddings.token_type_embeddings.weight"].values, 0);
    Checkpoint old = renamed(bert, {{"Norm.weight", "Norm.gamma"}, {"Norm.bias", "Norm.beta"}, {"", "bert."}});
    old.add("cls.predictions.bias", {Checkpoint::vocabulary});
    EXPECT_EQ(vector_of(old), vector_of(bert));

    Checkpoint distilled = renamed(bert, {{"encoder.", "transformer."},
                                          {"self.query", "q_lin"},
                                          {"self.key", "k_lin"},
                                          {"self.value", "v_lin"},
                                          {"attention.output.dense", "attention.out_lin"},
                                          {"attention.output.LayerNorm", "sa_layer_norm"},
                                          {"intermediate.dense", "ffn.lin1"},
                                          {"output.dense", "ffn.lin2"},
                                          {"output.LayerNorm", "output_layer_norm"},
                                          {"", "distilbert."}});
    distilled.tensors.erase("distilbert.embeddings.token_type_embeddings.weight");
    distilled.config.update(
        {{"model_type", "distilbert"}, {"n_layers", 2}, {"dim", 64}, {"hidden_dim", 64}, {"n_heads", 4}});
    EXPECT_EQ(vector_of(distilled), vector_of(bert));
}

TEST_F(Encoders, RobertaCountsPositionsFromAfterItsPadding) {
    Checkpoint roberta("bert");
    roberta.config.update({{"model_type", "roberta"}, {"pad_token_id", 1}, {"max_position_embeddings", 66}});
    Checkpoint::Tensor& positions = roberta.tensors["embeddings.position_embeddings.weight"];
    positions.shape[0] = 66;
    positions.values.insert(positions.values.begin(), 128, 1);
    EXPECT_EQ(vector_of(roberta), vector_of(Checkpoint("bert")));
}

TEST_F(Encoders, WordsAreFoundAsBertFindsThem) {
    const EmbeddingModel uncased = open(import(Checkpoint("bert", 32, 1)));
    const EmbeddingTokenizer& tokenizer = uncased.tokenizer();
    EXPECT_THAT(tokenizer.encode("\u00C1b\u200Bc\ta!b"), ElementsAre(5, 8, 10, 5, 1, 7));
    EXPECT_THAT(tokenizer.encode("a[MASK]b"), ElementsAre(5, 4, 7));
    EXPECT_EQ(tokenizer.encode("[SEP]", false).size(), 5);
    EXPECT_EQ(tokenizer.encode(std::string(100, 'a')).size(), 100);
    EXPECT_THAT(tokenizer.encode(std::string(101, 'a')), ElementsAre(1));
    const EmbeddingModel cased = open(import_with("tokenizer_config.json", R"({"do_lower_case": false})"));
    EXPECT_THAT(cased.tokenizer().encode("A \u00E1 a"), ElementsAre(1, 1, 5));

    const fs::path plain = Checkpoint("bert", 32, 1).save(scratch_.path() / "plain");
    fs::remove(plain / "tokenizer.json");
    std::ofstream(plain / "vocab.txt") << "[PAD]\n[UNK]\n[CLS]\n[SEP]\nplay\n##ing\n";
    const EmbeddingModel listed = open(pull({ModelName::Kind::Folder, plain, ""}, settings_));
    EXPECT_THAT(listed.tokenizer().framed(listed.tokenizer().encode("Playing ing")).tokens, ElementsAre(2, 4, 5, 1, 3));
}

TEST_F(Encoders, TheStartOfALongTextHasItsTokens) {
    const EmbeddingModel model = open(import(Checkpoint("bert", 32, 1)));
    const std::string text = std::string(65500, ' ') + std::string(120, 'a') + std::string(300000, '!');
    const auto [start, whole] = model.tokenizer().encode_start(text, 20);
    EXPECT_FALSE(whole);
    EXPECT_GT(start.size(), 20);
    EXPECT_EQ(common_prefix(start, model.tokenizer().encode(text)), start.size());
}

// A pair all of which is the second text is the same as one text in a model whose two types are swapped.
TEST_F(Encoders, TheSecondTextOfAPairHasTheSecondType) {
    Checkpoint reranker("bert");
    reranker.add_classifier();
    Checkpoint swapped = reranker;
    std::vector<float>& types = swapped.tensors["embeddings.token_type_embeddings.weight"].values;
    std::ranges::rotate(types, types.begin() + 64);
    const Tokens tokens{2, 5, 3, 9, 3};
    const std::vector<float> expected = vector_of(swapped, {tokens});
    EXPECT_THAT(vector_of(reranker, {tokens}), Not(Pointwise(FloatNear(0.05F), expected)));
    for (const auto& [quant, error] : {std::pair("f32", 0.002F), {"f16", 0.005F}, {"q8_0", 0.05F}}) {
        for (const Kernels kernels : {Kernels::Auto, Kernels::Stock}) {
            EmbeddingModel model = open(import(reranker, quant), kernels);
            EXPECT_THAT(vectors_of(model, {{tokens, 5}}), Pointwise(FloatNear(error), expected)) << quant;
        }
    }
}

TEST_F(Encoders, AVectorDoesNotDependOnItsBatch) {
    for (const Checkpoint& checkpoint : {Checkpoint("bert"), pooled("bert", R"({"pooling_mode": "cls"})"),
                                         pooled("llama", R"({"pooling_mode": "lasttoken"})")}) {
        EmbeddingModel model = open(import(checkpoint));
        std::vector<EmbeddingInput> inputs;
        std::vector<float> alone;
        for (const int length : {60, 1, 55, 33, 64}) {
            Tokens& tokens = inputs.emplace_back().tokens;
            for (int i = 0; i < length; ++i) tokens.push_back((i * 7 + length) % 50);
            std::ranges::copy(vectors_of(model, {inputs.back()}), std::back_inserter(alone));
        }
        const float error = Model(import(Checkpoint("llama", 32, 1))).instruction_set() != nullptr ? 0 : 0.02F;
        EXPECT_THAT(vectors_of(model, inputs), Pointwise(FloatNear(error), alone));
    }
}

TEST_F(Encoders, ABatchThatLlamaCppWouldAbortOnIsRefused) {
    EmbeddingModel model = open(import(Checkpoint("bert", 32, 1)));
    for (const std::vector<EmbeddingInput>& batch :
         {std::vector<EmbeddingInput>(), std::vector<EmbeddingInput>(1), std::vector(1, EmbeddingInput{Tokens(65)}),
          std::vector(1, EmbeddingInput{Tokens{9999}}), std::vector(9, EmbeddingInput{Tokens(64)}),
          std::vector(65, EmbeddingInput{Tokens(1)})}) {
        EXPECT_ERROR(vectors_of(model, batch), Internal, "a batch of");
    }
}

}  // namespace
}  // namespace surefoot::hub
