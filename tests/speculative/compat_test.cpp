#include "speculative/compat.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "model/model.h"
#include "support/scratch_folder.h"
#include "support/tiny_model.h"

namespace surefoot::testing {
namespace {

ModelDescription mock(std::size_t size = 200) {
    ModelDescription model{
        .architecture = "llama", .vocab_type = "BPE", .add_bos = true, .bos = 1, .add_eos = true, .eos = 2};
    for (std::size_t id = 0; id < size; ++id) model.token_texts.push_back("t" + std::to_string(id));
    return model;
}

void expect_refusal(const CompatResult& result, const char* rule, const char* ours, const char* theirs) {
    EXPECT_FALSE(result.compatible);
    EXPECT_EQ(result.rule, rule);
    EXPECT_TRUE(contains(result.diagnostic, ours) && contains(result.diagnostic, theirs)) << result.diagnostic;
}

TEST(Compat, SuccessHasNoRuleAndNoDiagnostic) {
    const CompatResult result = check_compat(mock(), mock());
    EXPECT_TRUE(result.compatible);
    EXPECT_EQ(result.rule + result.diagnostic + way_around(mock(), mock()), "");
}

TEST(Compat, OnlyTheTargetMustBeATransformer) {
    for (const auto kind : {&ModelDescription::recurrent, &ModelDescription::hybrid}) {
        ModelDescription stateful = mock();
        stateful.architecture = "unheard-of";
        stateful.*kind = true;
        expect_refusal(check_compat(stateful, mock()), "architecture", "unheard-of", "llama");
        EXPECT_TRUE(contains(way_around(stateful, mock()), "checkpoints"));
        EXPECT_TRUE(check_compat(mock(), stateful).compatible);
    }
}

TEST(Compat, FramingIdsMatterOnlyWhereTheyAreAdded) {
    using Rule = std::tuple<const char*, bool ModelDescription::*, Token ModelDescription::*>;
    for (const auto& [rule, adds, id] : {Rule{"bos", &ModelDescription::add_bos, &ModelDescription::bos},
                                         Rule{"eos", &ModelDescription::add_eos, &ModelDescription::eos}}) {
        ModelDescription target = mock();
        ModelDescription draft = mock();
        target.*id = 76;
        draft.*id = 77;
        expect_refusal(check_compat(target, draft), rule, "76", "77");
        draft.*adds = false;
        expect_refusal(check_compat(target, draft), rule, "76", "adds no");
        target.*adds = false;
        EXPECT_TRUE(check_compat(target, draft).compatible);
    }
}

TEST(Compat, SizesMayDifferBy128) {
    EXPECT_TRUE(check_compat(mock(151936), mock(152064)).compatible);
    EXPECT_TRUE(check_compat(mock(328), mock(200)).compatible);
    expect_refusal(check_compat(mock(200), mock(329)), "vocab_size", "200", "329");
    expect_refusal(check_compat(mock(329), mock(200)), "vocab_size", "329", "200");
}

TEST(Compat, TextsAreComparedFromIdFiveToTheSmallerSize) {
    const auto with_other_text = [](std::size_t id) {
        ModelDescription draft = mock(210);
        draft.token_texts[id] = "other";
        return check_compat(mock(), draft);
    };
    EXPECT_TRUE(with_other_text(4).compatible);
    expect_refusal(with_other_text(5), "token_text", "t5", "other");
    expect_refusal(with_other_text(199), "token_text", "t199", "other");
    EXPECT_TRUE(with_other_text(200).compatible);
}

TEST(Compat, TheFirstFailedRuleWins) {
    ModelDescription draft = mock(900);
    draft.token_texts[9] = "other";
    EXPECT_EQ(check_compat(mock(), draft).rule, "vocab_size");
    draft.eos = 9;
    EXPECT_EQ(check_compat(mock(), draft).rule, "eos");
    draft.bos = 9;
    EXPECT_EQ(check_compat(mock(), draft).rule, "bos");
    draft.vocab_type = "SPM";
    expect_refusal(check_compat(mock(), draft), "vocab_type", "BPE", "SPM");
    EXPECT_TRUE(contains(way_around(mock(), draft), "passing text"));
}

// The files hold no tensors at all, so no weights can have been read.
TEST(Compat, JudgesFilesByTheirMetadata) {
    const ScratchFolder folder;
    const auto describe = [&](TinyModel model) {
        model.vocabulary_only = true;
        return describe_model(write_tiny_model(folder.path() / "m.gguf", model));
    };
    const ModelDescription plain = describe({});
    EXPECT_EQ(check_compat(plain, plain).rule, "");
    EXPECT_EQ(check_compat(describe({.architecture = TinyArchitecture::SlidingWindow}), plain).rule, "");
    expect_refusal(check_compat(describe({.architecture = TinyArchitecture::Mamba}), plain), "architecture",
                   "recurrent", "mamba");
    expect_refusal(check_compat(describe({.architecture = TinyArchitecture::Hybrid}), plain), "architecture", "hybrid",
                   "jamba");
    EXPECT_EQ(check_compat(plain, describe({.tokenizer = TinyTokenizer::SentencePiece})).rule, "vocab_type");
    EXPECT_EQ(check_compat(plain, describe({.add_bos = true})).rule, "bos");
    EXPECT_EQ(check_compat(plain, describe({.add_eos = true})).rule, "eos");
    EXPECT_EQ(check_compat(plain, describe({.padding_tokens = 128})).rule, "");
    EXPECT_EQ(check_compat(plain, describe({.padding_tokens = 129})).rule, "vocab_size");
    EXPECT_EQ(check_compat(plain, describe({.respelled = 5})).rule, "token_text");
}

}  // namespace
}  // namespace surefoot::testing
