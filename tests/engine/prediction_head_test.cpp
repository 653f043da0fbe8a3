// Multi-token-prediction layers as drafters, on tiny models with random weights.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <llama-ext.h>
#include <llama.h>

#include <numeric>

#include "engine/load.h"
#include "harness.h"
#include "model/head_file.h"
#include "model/prediction_head.h"
#include "support/any_architecture.h"
#include "support/captured_log.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"

namespace surefoot::testing {
namespace {

// A head on llama.cpp's bare interface, fed as llama.cpp's own drafter feeds it: each token with the hidden state at
// the token before, which is zero at first, then the target's, and past the target's last the head's own.
class BareHead {
public:
    BareHead(const Model& model, TokenSpan prompt)
        : target_(open(model, false)), head_(open(model, true)), state_(model.hidden_width()) {
        for (const Token token : prompt) {
            feed(token);
            decode(*target_, token, position_ - 1, nullptr);
        }
    }

    std::vector<float> feed(Token token) {
        decode(*head_, token, position_++, std::vector(state_).data());
        const float* logits = llama_get_logits_ith(head_.get(), 0);
        return {logits, logits + llama_vocab_n_tokens(llama_model_get_vocab(llama_get_model(head_.get())))};
    }

private:
    using Handle = std::unique_ptr<llama_context, void (*)(llama_context*)>;

    static Handle open(const Model& model, bool head) {
        llama_context_params params = llama_context_default_params();
        params.n_threads = params.n_threads_batch = 1;
        if (head) params.ctx_type = LLAMA_CONTEXT_TYPE_MTP;
        Handle handle(llama_init_from_model(model.handle(), params), llama_free);
        llama_set_embeddings_nextn(handle.get(), true, head);
        return handle;
    }

    void decode(llama_context& context, Token token, llama_pos position, float* state) {
        llama_batch batch = llama_batch_get_one(&token, 1);
        batch.embd = state;
        batch.pos = &position;
        ASSERT_EQ(llama_decode(&context, batch), 0);
        std::copy_n(llama_get_embeddings_nextn_ith(&context, 0), state_.size(), state_.begin());
    }

    Handle target_;
    Handle head_;
    std::vector<float> state_;
    llama_pos position_ = 0;
};

class Heads : public ::testing::TestWithParam<std::string_view> {
protected:
    std::string write(TinyHead head, std::string_view architecture = GetParam()) {
        return write_architecture(folder_.path() / (std::to_string(++files_) + ".gguf"), std::string(architecture),
                                  GGML_TYPE_F32, architecture != "qwen35", head);
    }

    static std::shared_ptr<const Model> load(const std::string& path, Kernels kernels = Kernels::Auto) {
        return std::make_shared<Model>(path,
                                       ModelOptions{.kernels = kernels, .gpu_layers = 0, .prediction_head = true});
    }

    Answer answer(const std::string& path, LoadOptions options = {}) {
        options.threads = 1;
        options.clock = &clock_;
        const auto model = load(path);
        Request request{.prompt = {model->vocabulary()->encode("the quick brown fox")}, .max_tokens = 24};
        request.sampling.sampler = {.temperature = 1, .seed = 1};
        for (const Token end : model->vocabulary()->end_tokens()) request.sampling.bias.terms.emplace_back(end, -100);
        return ask(*load_engine(model, options), request);
    }

    TickingClock clock_;
    ScratchFolder folder_;
    int files_ = 0;
};

void feed_chain(Decoder& decoder, TokenSpan tokens) {
    std::vector<Decoder::Input> batch;
    for (const Token token : tokens.subspan(decoder.tokens(0).size())) batch.push_back({0, token});
    batch.back().wants_logits = true;
    ASSERT_TRUE(decoder.forward(batch));
}

TEST_P(Heads, GiveTheLogitsOfLlamaCppsProcedureRoundAfterRound) {
    const std::string path = write(TinyHead::Included);
    const auto model = load(path);
    const auto stock = load(path, Kernels::Stock);
    const auto states = std::make_shared<HiddenStates>(64);
    Context target(model, {.cells = 256, .threads = 1, .hidden_states = states});
    PredictionHead head(model, {.cells = 256, .threads = 1}, states);
    Tokens text(20);
    std::iota(text.begin(), text.end(), 100);
    // In each round the target has caught up with some of the tokens that the head drafted from.
    for (const std::size_t settled : {9, 11, 12, 16}) {
        feed_chain(target, TokenSpan(text).first(settled));
        BareHead expected(*stock, TokenSpan(text).first(settled));
        for (std::size_t end = settled + 1; end <= settled + 3; ++end) {
            head.truncate(0, end - 1);
            feed_chain(head, TokenSpan(text).first(end));
            const std::span<float> logits = head.logits(0);
            ASSERT_THAT(std::vector(logits.begin(), logits.end()),
                        ::testing::Pointwise(::testing::FloatNear(0.02F), expected.feed(text[end - 1])))
                << settled << " " << end;
        }
    }
}

TEST_P(Heads, DraftFromTheModelsFileOrACompanionAndLeaveTheAnswerAlone) {
    const CapturedLog log;
    const std::string whole = write(TinyHead::Included);
    const Answer included = answer(whole);
    EXPECT_GT(included.last.timings.draft_model_ms, 0);
    EXPECT_EQ(included.tokens, answer(whole, {.speculate = false}).tokens);

    // llama.cpp does not load a Qwen that declares a head and lacks it.
    const std::string stripped = write(GetParam().starts_with("qwen") ? TinyHead::None : TinyHead::Stripped);
    const Answer without = answer(stripped);
    const Answer with = answer(stripped, {.draft = write(TinyHead::Alone)});
    EXPECT_EQ(without.last.timings.draft_model_ms, 0);
    EXPECT_GT(with.last.timings.draft_model_ms, 0);
    EXPECT_EQ(with.tokens, without.tokens);
    EXPECT_EQ(log.text(), "");
}

TEST_P(Heads, ThatDoNotFitAreLeftOut) {
    EXPECT_EQ(answer(write(TinyHead::Two)).last.timings.draft_model_ms, 0);
    const CapturedLog log;
    const std::string head = write(TinyHead::Alone);
    EXPECT_EQ(answer(write(TinyHead::None, "llama"), {.draft = head}).last.timings.draft_model_ms, 0);
    EXPECT_THAT(log.text(), ::testing::HasSubstr("without the prediction head"));
    EXPECT_ERROR(answer(head), Unsupported, "only a prediction head");
}

INSTANTIATE_TEST_SUITE_P(Architectures, Heads, ::testing::ValuesIn(head_architectures));

}  // namespace
}  // namespace surefoot::testing
