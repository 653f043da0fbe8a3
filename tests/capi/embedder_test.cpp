#include <cmath>
#include <cstdlib>
#include <future>
#include <stdexcept>

#include "capi/harness.h"
#include "hub/checkpoint.h"

namespace surefoot::testing {
namespace {

// Each letter is a token, and an input has room for 62.
class Embedders : public WithModels {
protected:
    void SetUp() override { setenv("SUREFOOT_MODELS", (folder.path() / "store").c_str(), 1); }
    void TearDown() override { unsetenv("SUREFOOT_MODELS"); }

    Embedder open(bool reranks = false) const {
        Checkpoint checkpoint("bert", 32, 1);
        if (reranks) checkpoint.add_classifier();
        return Embedder(checkpoint.save(folder.path() / (reranks ? "reranker" : "embedder")), {.threads = 1});
    }
};

TEST_F(Embedders, ThreadsThatShareBatchesEachGetTheirOwnVectors) {
    const Embedder embedder = open();
    std::vector<std::vector<std::string>> lists(4);
    for (std::size_t i = 0; i < 200; ++i) lists[i % 4].emplace_back(i % 60, static_cast<char>('a' + i % 26));
    std::vector<std::future<std::vector<std::vector<float>>>> calls;
    for (const auto& texts : lists)
        calls.push_back(std::async(std::launch::async, [&] { return embedder.embed(texts); }));
    for (std::size_t list = 0; list < lists.size(); ++list) {
        const auto vectors = calls[list].get();
        ASSERT_EQ(vectors.size(), 50);
        for (std::size_t i = 0; i < vectors.size(); ++i)
            EXPECT_NEAR(vectors[i].at(31), embedder.embed({lists[list][i]})[0][31], 0.002);
    }
    EXPECT_TRUE(embedder.embed({}).empty());
}

TEST_F(Embedders, OptionsCutAndScale) {
    const Embedder embedder = open();
    const std::string fits(62, 'a');
    EXPECT_FAILURE(embedder.embed({fits, fits + "b"}), "context_overflow", "texts[1] has 65 tokens");
    const std::vector<float> whole = embedder.embed({fits})[0];
    EXPECT_EQ(embedder.embed({fits + "b"}, {.flags = SUREFOOT_EMBED_TRUNCATE})[0], whole);
    const std::vector<float> two = embedder.embed({fits}, {.flags = SUREFOOT_EMBED_NORMALIZE, .dimensions = 2})[0];
    ASSERT_EQ(two.size(), 2);
    EXPECT_NEAR(two[0], whole[0] / std::hypot(whole[0], whole[1]), 1e-6);
    EXPECT_FAILURE(embedder.embed({"a"}, {.dimensions = 33}), "invalid_argument", "from 1 to 32");
    EXPECT_FAILURE(embedder.embed({"a"}, {.flags = 4}), "unsupported", "flags");
}

TEST_F(Embedders, APairIsCutFromItsLongerText) {
    const Embedder reranker = open(true);
    const auto logit = [&](std::size_t query, std::size_t document) {
        return reranker.rerank(std::string(query, 'q'), {std::string(document, 'd')},
                               {.flags = SUREFOOT_EMBED_TRUNCATE});
    };
    EXPECT_EQ(logit(10, 90), logit(10, 51));
    EXPECT_EQ(logit(90, 10), logit(51, 10));
    EXPECT_EQ(logit(40, 90), logit(30, 31));
    EXPECT_NE(logit(31, 30), logit(30, 31));
    EXPECT_FAILURE(reranker.rerank("ab", {"c", std::string(60, 'd')}), "context_overflow",
                   "documents[1] has 65 tokens");
}

TEST_F(Embedders, TheProgressCallbackCancels) {
    const Embedder embedder = open();
    const auto stop = [&](const surefoot_progress& progress) {
        EXPECT_LT(progress.done, progress.total);
        EXPECT_FAILURE(embedder.embed({"a"}), "wrong_order", "inside a progress callback");
        throw std::range_error("enough");
    };
    EXPECT_THROW(embedder.embed(std::vector<std::string>(100000, "a"), {.progress = stop}), std::range_error);
    EXPECT_EQ(embedder.embed({"a"}).size(), 1);
}

TEST_F(Embedders, MisuseIsRefused) {
    const Embedder embedder = open();
    EXPECT_FAILURE(embedder.rerank("a", {"b"}), "unsupported", "is an embedding model, which does not rerank");
    EXPECT_FAILURE(open(true).embed({"a"}), "unsupported", "is a reranking model, which does not embed");
    EXPECT_FAILURE(Embedder(write()), "unsupported", "is a language model");
    EXPECT_FAILURE(Embedder(write(), {.parallel = 2}), "unsupported", "parallel");
    EXPECT_FAILURE(load(folder.path() / "embedder"), "unsupported", "does not generate text");
    EXPECT_FAILURE(embedder.embed({"a", "\xFF"}), "invalid_argument", "`texts[1]` is not UTF-8");
    float* values = nullptr;
    const char* none = nullptr;
    EXPECT_NULL_REFUSED(surefoot_embedder_embed(nullptr, &none, 0, nullptr, &values, nullptr), "embedder");
    EXPECT_NULL_REFUSED(surefoot_embedder_embed(embedder.handle(), nullptr, 1, nullptr, &values, nullptr), "texts");
    EXPECT_NULL_REFUSED(surefoot_embedder_embed(embedder.handle(), &none, 1, nullptr, &values, nullptr), "texts[0]");
    EXPECT_NULL_REFUSED(surefoot_embedder_embed(embedder.handle(), &none, 0, nullptr, nullptr, nullptr), "vectors");
}

}  // namespace
}  // namespace surefoot::testing
