#include "service/warm_up.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "base/hash.h"
#include "base/stopwatch.h"
#include "model/kind.h"
#include "service/open.h"
#include "speculative/warm_start.h"

namespace surefoot {
namespace {

constexpr std::size_t most_rows = 12'000;
constexpr std::size_t streams = 16;
constexpr std::size_t answer_tokens = 128;
constexpr std::size_t common_words = 2000;
constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz";

// Tokenizers number their tokens roughly by frequency.
std::vector<std::string> words_of(const Vocabulary& vocabulary) {
    std::vector<std::string> words;
    for (Token token = 0; vocabulary.contains(token) && words.size() < common_words; ++token) {
        const std::string& piece = vocabulary.piece(token);
        if (piece.size() > 5 && piece[0] == ' ' && piece.find_first_not_of(letters, 1) == std::string::npos)
            words.push_back(piece);
    }
    if (words.empty()) words.emplace_back(" things");
    return words;
}

ChatRequest question(const std::vector<std::string>& words, std::size_t number) {
    static constexpr std::array tasks{"Explain",
                                      "Write a news report about",
                                      "Give advice on",
                                      "Write and solve a word problem about",
                                      "Tell the history of",
                                      "Write a story about",
                                      "Write code about",
                                      "Summarize a recent event about"};
    const auto word = [&](std::size_t which) { return words[mix(2 * number + which) % words.size()]; };
    ChatRequest request;
    request.messages.push_back(
        Message::of(Role::User, fmt::format("{}{} and{}.", tasks[number % tasks.size()], word(0), word(1))));
    request.options.sampling.sampler.temperature = 1;
    request.options.seed = number;
    request.options.max_tokens = answer_tokens;
    return request;
}

struct OutOfTime {};

}  // namespace

void warm_up(const std::filesystem::path& model, double most_ms, const std::function<void(float)>& observer) {
    const Stopwatch watch;
    const std::filesystem::path file = warm_start_path(model);
    if (kind_of(model) != ModelKind::Generation) return;
    if (access(std::filesystem::absolute(file).parent_path().c_str(), W_OK) != 0) return;
    if (std::filesystem::exists(file)) {
        const std::optional<WarmStart> stored = read_warm_start(file, *load_vocabulary(model));
        if (stored && stored->complete) return;
    }

    std::unique_ptr<Service> service;
    try {
        service = open_service(
                      {.name = model,
                       .engine = {.context = streams * (answer_tokens + 64), .parallel = streams, .speculate = false},
                       .locate = [](const std::string& path) { return path; },
                       .loading =
                           [&](const std::filesystem::path& /*file*/, float /*part*/) {
                               if (watch.ms() > most_ms) throw OutOfTime{};
                           }})
                      .service;
    } catch (const OutOfTime&) {
        return;
    }
    const std::shared_ptr<const Vocabulary> vocabulary = service->engine().vocabulary();
    WarmStart start{SuccessorTable::for_vocabulary(vocabulary->size()), most_ms >= full_warm_up_ms};
    const auto enough_rows = static_cast<double>(std::min(most_rows, vocabulary->size() / 2));
    std::atomic<std::size_t> rows = 0;
    const auto part_done = [&] { return std::max(static_cast<double>(rows) / enough_rows, watch.ms() / most_ms); };
    const Hooks hooks{.processor =
                          [&](std::span<float> logits, TokenSpan sequence) {
                              start.table.record(sequence, successors_in(logits));
                              ++rows;
                          },
                      .abandoned = [&] { return part_done() >= 1; }};

    const std::vector<std::string> words = words_of(*vocabulary);
    try {
        std::deque<Exchange> exchanges;
        for (std::size_t number = 0; part_done() < 1;) {
            // As many wait as run, so that the batch stays full while the oldest ends.
            while (exchanges.size() < 2 * streams)
                exchanges.push_back(service->start(question(words, number++), hooks));
            if (observer) observer(static_cast<float>(part_done()));
            if (exchanges.front().wait_until(std::chrono::steady_clock::now() + std::chrono::milliseconds(200))) {
                exchanges.front().wait();
                exchanges.pop_front();
            }
        }
    } catch (...) {
        service.reset();  // its thread uses the hooks
        throw;
    }
    service.reset();
    if (rows > 0) write_warm_start(file, *vocabulary, start);
}

}  // namespace surefoot
