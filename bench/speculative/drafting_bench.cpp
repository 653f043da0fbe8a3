// The time of one step's drafting as the history grows. Usage: drafting_bench MODEL.gguf
#include <cmath>
#include <random>

#include <fmt/core.h>

#include "base/error.h"
#include "base/stopwatch.h"
#include "model/context.h"
#include "speculative/speculator.h"

namespace surefoot {
namespace {

constexpr std::size_t steps = 2000;

// Words of Zipf-like frequency, so that short matches abound as they do in prose.
Tokens babble(std::size_t count, std::mt19937& random) {
    Tokens tokens(count);
    for (Token& token : tokens)
        token = static_cast<Token>(256 + std::exp(std::uniform_real_distribution(0.0, 8.0)(random)));
    return tokens;
}

// Half of the history is the prompt and half is earlier answers.
double microseconds_a_step(const Context& context, std::size_t history) {
    std::mt19937 random(1);
    Speculator speculator(context);
    speculator.remember(babble(history / 2, random));
    Tokens tokens = babble(history / 2, random);
    const Sampling sampling;
    const auto speculation = speculator.start(tokens, steps, sampling, {});
    Guide guide(context.vocabulary(), nullptr, std::nullopt);
    // The first draft indexes the prompt.
    Draft draft = speculator.draft(*speculation, tokens, guide, {.length = 16});

    const Tokens answer = babble(steps, random);
    const Stopwatch watch;
    for (const Token token : answer) {
        speculator.learn(*speculation, draft, 0, token);
        tokens.push_back(token);
        guide.advance(token);
        draft = speculator.draft(*speculation, tokens, guide, {.length = 16});
    }
    return 1000 * watch.ms() / steps;
}

}  // namespace
}  // namespace surefoot

int main(int argc, char** argv) try {
    using namespace surefoot;
    if (argc != 2) throw Error(ErrorCode::InvalidInput, "usage: drafting_bench MODEL.gguf");
    const Context context(std::make_shared<const Model>(argv[1]), {.cells = 256});
    for (const std::size_t history : {2'000, 20'000, 200'000}) {
        fmt::print("{:>7} tokens of history: {:.1f} microseconds a step\n", history,
                   microseconds_a_step(context, history));
    }
    return 0;
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
}
