// Measures a model's load time, its perplexity on a text and the peak memory of doing so, on one kind of kernels.
// It takes one kind at a time because peak memory belongs to the process.
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>
#include <string_view>
#include <vector>

#include <fmt/core.h>

#include "base/error.h"
#include "base/text_file.h"
#include "model/context.h"

namespace surefoot {
namespace {

constexpr std::size_t window_tokens = 512;

double surprise(std::span<const float> logits, Token token) {
    const float peak = std::ranges::max(logits);
    double total = 0;
    for (const float logit : logits) total += std::exp(logit - peak);
    return std::log(total) + peak - logits[static_cast<std::size_t>(token)];
}

// Scores every token but the first, in windows that each start with an empty cache.
double perplexity(Context& context, const Tokens& text) {
    const std::size_t window = std::min(window_tokens, context.shape().length);
    double sum = 0;
    for (std::size_t first = 0; first + 1 < text.size();) {
        if (context.tokens(0).size() == window) context.truncate(0, 0);
        const std::size_t count =
            std::min({context.shape().outputs, window - context.tokens(0).size(), text.size() - 1 - first});
        std::vector<Decoder::Input> batch;
        for (std::size_t index = 0; index < count; ++index) batch.push_back({0, text[first + index], true});
        if (!context.forward(batch)) throw Error(ErrorCode::Internal, "the cache is full");
        for (std::size_t index = 0; index < count; ++index) sum += surprise(context.logits(index), text[++first]);
    }
    return std::exp(sum / static_cast<double>(text.size() - 1));
}

long peak_megabytes() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
    return usage.ru_maxrss / 1000000;
#else
    return usage.ru_maxrss * 1024 / 1000000;
#endif
}

void run(const std::string& path, Kernels kernels, const std::string& text_path) {
    const auto start = std::chrono::steady_clock::now();
    Context context(std::make_shared<const Model>(path, ModelOptions{.kernels = kernels, .gpu_layers = 0}),
                    {.cells = window_tokens});
    const std::chrono::duration<double> load = std::chrono::steady_clock::now() - start;
    const Tokens text = context.vocabulary()->encode_start(read_text_file(text_path));
    if (text.size() < 2) throw Error(ErrorCode::InvalidInput, "the text needs at least two tokens");
    const double score = perplexity(context, text);
    fmt::print("load {:.2f} s, peak {} MB, perplexity {:.4f} on {} tokens, batch invariant: {}\n", load.count(),
               peak_megabytes(), score, text.size(), context.batch_invariant());
}

}  // namespace
}  // namespace surefoot

int main(int argc, char** argv) {
    const std::string_view kernels = argc == 4 ? argv[2] : "";
    if (kernels != "auto" && kernels != "stock") {
        fmt::print(stderr, "usage: model_bench MODEL auto|stock TEXT_FILE\n");
        return 2;
    }
    try {
        surefoot::run(argv[1], kernels == "auto" ? surefoot::Kernels::Auto : surefoot::Kernels::Stock, argv[3]);
    } catch (const std::exception& error) {
        fmt::print(stderr, "model_bench: {}\n", error.what());
        return 2;
    }
}
