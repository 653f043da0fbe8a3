// Images through the service, on tiny models of each kind of cache, with an encoder that makes its embeddings up.
#include <gtest/gtest.h>

#include "base/base64.h"
#include "base/hash.h"
#include "engine/load.h"
#include "service/service.h"
#include "support/scratch_folder.h"
#include "support/tiny_model.h"

namespace surefoot::testing {
namespace {

constexpr std::size_t tile_cells = 12;

// A GIF of one pixel. Its colour tells it from the others.
ImagePart picture(char shade) {
    std::string bytes = from_base64("R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAkQBADs=").value();
    bytes[13] = shade;
    return {std::make_shared<const std::string>(bytes)};
}

class Images : public ::testing::TestWithParam<TinyArchitecture> {
protected:
    // Two tiles, with a token between them.
    ImageLayout lay_out(const Image& image) {
        ImageLayout layout;
        for (std::uint64_t index = 0; index < 2; ++index) {
            const std::uint64_t seed = 2 * static_cast<std::uint64_t>(image.bytes()[13]) + index;
            const auto embed = [this, seed] {
                ++encoded_;
                std::vector<float> values(tile_cells * TinyModel{}.width);
                for (std::size_t i = 0; i < values.size(); ++i)
                    values[i] = static_cast<float>(mix(mix(seed) + i) % 200) / 50 - 2;
                return values;
            };
            const auto place = [](std::int32_t first, std::size_t cell) {
                return std::array{first + static_cast<std::int32_t>(cell), 0, 0, 0};
            };
            const Tokens stand_ins(tile_cells, -1 - static_cast<Token>(seed));
            layout.tiles.push_back({layout.tokens.size(),
                                    std::make_shared<ImageTile>(ImageTile{stand_ins, tile_cells, true, place, embed})});
            layout.tokens.insert(layout.tokens.end(), stand_ins.begin(), stand_ins.end());
            layout.tokens.push_back(tiny_first_byte + '\n');
        }
        return layout;
    }

    Service service(const LoadOptions& options) {
        return {load_engine(model_, options), "tiny", {tiny_chat_template}, "", {[this](const Image& image) {
                    return lay_out(image);
                }}};
    }

    static ChatRequest about(char shade, const std::string& question) {
        return {.messages = {{Role::User, {picture(shade), TextPart{question}}}},
                .options = {.max_tokens = 24, .ignore_eos = true, .logprobs = 0}};
    }

    static std::vector<float> logprobs(Exchange& exchange) {
        std::vector<float> values;
        for (const Generated& token : exchange.wait().first().tokens) values.push_back(token.logprob);
        return values;
    }

    ScratchFolder folder_;
    std::shared_ptr<const Model> model_ = std::make_shared<const Model>(
        write_tiny_model(folder_.path() / "m.gguf", {.architecture = GetParam(), .weights = TinyWeights::Q8_0}),
        ModelOptions{.gpu_layers = 0});
    std::atomic<std::size_t> encoded_ = 0;
};

TEST_P(Images, AnAnswerDoesNotDependOnTheCacheTheBatchOrSpeculation) {
    const std::vector<ChatRequest> requests{about(1, "What?"), about(2, "What?"), about(1, "Why?"), about(1, "What?"),
                                            about(3, "How?")};
    std::vector<std::vector<float>> expected;
    for (const ChatRequest& request : requests) {
        Service fresh = service({.threads = 1, .speculate = false});
        Exchange exchange = fresh.start(request);
        expected.push_back(logprobs(exchange));
    }
    EXPECT_NE(expected[0], expected[1]);
    // The smaller cache cannot hold all that run, so some are preempted and read their images again.
    for (const std::size_t cells : {1024, 128}) {
        Service shared = service({.threads = 1, .context = cells, .parallel = 3});
        std::vector<Exchange> exchanges;
        for (const ChatRequest& request : requests) exchanges.push_back(shared.start(request));
        for (std::size_t i = 0; i < requests.size(); ++i) {
            const std::vector<float> found = logprobs(exchanges[i]);
            ASSERT_EQ(found.size(), expected[i].size());
            for (std::size_t at = 0; at < found.size(); ++at)
                EXPECT_NEAR(found[at], expected[i][at], shared.engine().batch_invariant() ? 0 : 0.05)
                    << cells << " " << i;
        }
    }
}

TEST_P(Images, OneThatIsInTheCacheIsNotEncodedAgain) {
    Service one = service({.threads = 1});
    for (const char shade : {'a', 'a', 'b'}) one.start(about(shade, "What?")).wait();
    EXPECT_EQ(encoded_, 4);
}

INSTANTIATE_TEST_SUITE_P(Caches, Images,
                         ::testing::Values(TinyArchitecture::Llama, TinyArchitecture::SlidingWindow,
                                           TinyArchitecture::Hybrid));

}  // namespace
}  // namespace surefoot::testing
