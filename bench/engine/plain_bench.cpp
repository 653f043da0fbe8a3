// What the engine adds to plain decoding: its speed and peak memory beside a bare llama_decode loop, both on
// llama.cpp's kernels with the same context. Usage: plain_bench MODEL.gguf [ROUNDS]
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include <fmt/core.h>
#include <llama.h>

#include "base/stopwatch.h"
#include "engine/load.h"
#include "model/backend.h"
#include "model/cores.h"

namespace surefoot {
namespace {

constexpr std::size_t context_length = 8192;
constexpr std::size_t prompt_length = 32;
constexpr std::size_t timed_tokens = 96;

Tokens prompt() {
    Tokens tokens(prompt_length);
    for (std::size_t i = 0; i < tokens.size(); ++i) tokens[i] = static_cast<Token>(300 + 7 * i);
    return tokens;
}

// Both return the milliseconds for the tokens after the first.
double bare_loop(const char* path) {
    start_backend();
    llama_model* model = llama_model_load_from_file(path, llama_model_default_params());
    if (model == nullptr) throw Error(ErrorCode::InvalidModel, take_backend_errors());
    llama_context_params params = llama_context_default_params();
    params.n_ctx = context_length;
    params.n_threads = params.n_threads_batch = usable_cores();
    llama_context* context = llama_init_from_model(model, params);
    const int size = llama_vocab_n_tokens(llama_model_get_vocab(model));

    Tokens next = prompt();
    Stopwatch watch;
    for (std::size_t i = 0; i <= timed_tokens; ++i) {
        if (i == 1) watch = {};
        llama_decode(context, llama_batch_get_one(next.data(), static_cast<std::int32_t>(next.size())));
        const float* logits = llama_get_logits_ith(context, -1);
        next = {static_cast<Token>(std::max_element(logits, logits + size) - logits)};
    }
    return watch.ms();
}

double engine_loop(const char* path) {
    const auto model = std::make_shared<const Model>(path, ModelOptions{.kernels = Kernels::Stock});
    const auto engine = load_engine(model, {.context = context_length, .speculate = false});
    Request request{.prompt = {prompt()}, .max_tokens = timed_tokens + 1};
    for (const Token end : model->vocabulary()->end_tokens()) request.sampling.bias.terms.emplace_back(end, masked);
    return engine->submit({request}).next().value_or(Update{}).timings.predicted_ms;
}

struct Sample {
    double tokens_per_second = 0;
    double peak_mb = 0;
};

// In a process of its own, so that the peak is its own.
Sample measure(double (*loop)(const char*), const char* path) {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) throw Error(ErrorCode::Io, "cannot create a pipe");
    double ms = 0;
    const pid_t child = fork();
    if (child == 0) {
        ms = loop(path);
        _exit(write(ends[1], &ms, sizeof ms) == sizeof ms ? 0 : 1);
    }
    close(ends[1]);
    const bool reported = read(ends[0], &ms, sizeof ms) == sizeof ms;
    close(ends[0]);
    rusage usage{};
    wait4(child, nullptr, 0, &usage);
    if (!reported) throw Error(ErrorCode::Internal, "a run failed");
    return {1000 * timed_tokens / ms, static_cast<double>(usage.ru_maxrss) / 1024};
}

Sample median(std::vector<Sample> samples) {
    std::ranges::sort(samples, {}, &Sample::tokens_per_second);
    return samples.at(samples.size() / 2);
}

}  // namespace
}  // namespace surefoot

int main(int argc, char** argv) try {
    using namespace surefoot;
    if (argc < 2) throw Error(ErrorCode::InvalidInput, "usage: plain_bench MODEL.gguf [ROUNDS]");
    std::vector<Sample> bare;
    std::vector<Sample> ours;
    for (int round = argc > 2 ? std::atoi(argv[2]) : 7; round > 0; --round) {
        bare.push_back(measure(bare_loop, argv[1]));
        ours.push_back(measure(engine_loop, argv[1]));
    }
    for (const auto& [name, sample] : {std::pair("bare loop", median(bare)), std::pair("surefoot", median(ours))}) {
        fmt::print("{:<10} {:7.2f} tokens/s  {:6.0f} MB at the peak\n", name, sample.tokens_per_second, sample.peak_mb);
    }
    return 0;
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
}
