// Records the best logits of a model's answers once, and then runs the real engine on the recording in simulated time,
// so that an idea for a drafter or the planner can be tried in seconds. A rejected node has no recorded row, so the
// drafters learn less here than from the model.
//
//   replay_bench record MODEL.gguf WORKLOAD.jsonl > RECORDING.jsonl
//   replay_bench replay MODEL.gguf RECORDING.jsonl TOKENS:MS,... [chain] [cold] [alone]
//
// The list gives the time of a pass at some sizes, from 1 up. "cold" leaves out the warm start, and "alone" gives each
// request an engine of its own.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <sstream>

#include <fmt/core.h>

#include "base/error.h"
#include "base/text_file.h"
#include "model/batch_tree.h"
#include "protocol/openai_request.h"
#include "sampling/logits.h"
#include "service/open.h"
#include "speculative/warm_start.h"

namespace surefoot {
namespace {

constexpr std::size_t recorded_logits = 32;

void record(const std::string& model, const std::string& workload) {
    const auto service = open_service({.name = model, .locate = [](const std::string& path) { return path; }}).service;
    for (LineReader lines(workload); const auto line = lines.next();) {
        openai::ResponseOptions response;
        ChatRequest request = openai::read_chat(parse_json(*line, workload).at("body"), {}, response);
        request.options.seed = request.options.seed.value_or(1);
        const float temperature = request.options.sampling.sampler.temperature;
        Json recording{{"temperature", temperature}, {"seed", *request.options.seed}, {"rows", Json::array()}};
        Tokens tokens;
        const auto note = [&](std::span<float> logits, TokenSpan sequence) {
            tokens.assign(sequence.begin(), sequence.end());
            Json& row = recording["rows"].emplace_back();
            for (const auto [token, score] : best_tokens(logits, recorded_logits)) row.push_back({token, score});
            // The replay has to make the same picks.
            const float least = row.back()[1];
            std::ranges::replace_if(logits, [least](float logit) { return logit < least; }, masked);
        };
        service->start(request, {.processor = note}).wait();
        recording["tokens"] = tokens;
        fmt::print("{}\n", dump_compact(recording));
    }
}

class Playback final : public Decoder, TimeSource {
public:
    Playback(std::shared_ptr<const Vocabulary> vocabulary, std::map<double, double> costs)
        : vocabulary_(std::move(vocabulary)), costs_(std::move(costs)), row_(vocabulary_->size()) {}

    // Returns the request that was recorded.
    Request play(const Json& recording) {
        recorded_ = recording.at("tokens").get<Tokens>();
        rows_ = &recording.at("rows");
        Request request{.prompt = {Tokens(recorded_.begin(), recorded_.end() - std::ssize(*rows_) + 1)},
                        .max_tokens = rows_->size()};
        request.sampling.sampler = {.temperature = recording.at("temperature"), .seed = recording.at("seed")};
        return request;
    }

    const std::shared_ptr<const Vocabulary>& vocabulary() const override { return vocabulary_; }
    const Shape& shape() const override { return shape_; }
    bool batch_invariant() const override { return true; }
    const TimeSource& clock() const override { return *this; }
    double now_ms() const override { return ms_; }

    bool forward(std::span<const Input> batch) override {
        const auto size = static_cast<double>(batch.size());
        const auto upper = std::next(
            costs_.begin(), std::clamp<std::ptrdiff_t>(std::distance(costs_.begin(), costs_.lower_bound(size)), 1,
                                                       std::ssize(costs_) - 1));
        const auto lower = std::prev(upper);
        ms_ += std::lerp(lower->second, upper->second, (size - lower->first) / (upper->first - lower->first));
        tree_ = BatchTree(batch);
        before_ = held_;
        keep_branch(batch.size() - 1);
        return true;
    }

    void keep_branch(std::size_t input) override { held_ = path_to(input); }

    std::span<float> logits(std::size_t input) override {
        std::ranges::fill(row_, masked);
        const Tokens path = path_to(input);
        if (common_prefix(path, recorded_) < path.size()) return row_;
        for (const Json& entry : rows_->at(rows_->size() - 1 - (recorded_.size() - path.size())))
            row_.at(entry.at(0)) = entry.at(1);
        return row_;
    }

    const Tokens& tokens(Slot /*slot*/) const override { return held_; }
    std::size_t reachable(Slot /*slot*/, std::size_t length) const override { return std::min(length, held_.size()); }
    void truncate(Slot slot, std::size_t length) override { held_.resize(reachable(slot, length)); }
    void share(Slot /*from*/, Slot to, std::size_t length) override { truncate(to, length); }
    void checkpoint(Slot /*slot*/, bool /*lasting*/) override {}

private:
    Tokens path_to(std::size_t input) const { return joined_ending(before_, tree_.tokens_to(input), shape_.length); }

    Shape shape_{.length = 1 << 20, .cells = 1 << 20, .batch = 512, .outputs = 64, .trees = true};
    std::shared_ptr<const Vocabulary> vocabulary_;
    std::map<double, double> costs_;  // ms by tokens
    double ms_ = 0;
    Tokens recorded_;
    const Json* rows_ = nullptr;
    Tokens held_;
    Tokens before_;  // the last batch
    BatchTree tree_;
    std::vector<float> row_;
};

std::map<double, double> read_costs(const std::string& text) {
    std::map<double, double> costs;
    std::istringstream stream(text + ",");
    char mark = 0;
    for (double tokens = 0, ms = 0; stream >> tokens >> mark >> ms >> mark;) costs[tokens] = ms;
    if (costs.size() < 2 || !costs.contains(1))
        throw Error(ErrorCode::InvalidInput, "give costs such as 1:32,8:44,16:79");
    return costs;
}

void replay(const std::string& model, const std::string& path, const std::map<double, double>& costs,
            const std::set<std::string>& words) {
    const auto vocabulary = load_vocabulary(model);
    std::unique_ptr<Engine> engine;
    Playback* playback = nullptr;
    Timings total;
    double answers = 0;
    for (LineReader lines(path); const auto line = lines.next(); ++answers) {
        if (!engine || words.contains("alone")) {
            EngineOptions options{.speculation = {.trees = !words.contains("chain")}};
            if (auto start = read_warm_start(warm_start_path(model), *vocabulary); start && !words.contains("cold"))
                options.speculation.warm_start = std::move(start->table);
            auto decoder = std::make_unique<Playback>(vocabulary, costs);
            playback = decoder.get();
            engine = std::make_unique<Engine>(std::move(decoder), std::move(options));
        }
        const Json recording = parse_json(*line, path);
        for (Ticket ticket = engine->submit({playback->play(recording)}); const auto update = ticket.next();) {
            if (update->error) throw Error(*update->error);
            total += update->timings;
        }
    }
    const auto steps = static_cast<double>(total.steps);
    const auto tokens = static_cast<double>(total.predicted_n);
    // Each answer's first token comes with its prompt.
    fmt::print("{:.3f} tokens and {:.1f} guesses a step; {:.3f} times as fast as plain decoding\n", tokens / steps,
               static_cast<double>(total.draft_n) / steps, (tokens - answers) * costs.at(1) / total.predicted_ms);
}

}  // namespace
}  // namespace surefoot

int main(int argc, char** argv) try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (arguments.size() == 3 && arguments[0] == "record") {
        surefoot::record(arguments[1], arguments[2]);
    } else if (arguments.size() >= 4 && arguments[0] == "replay") {
        surefoot::replay(arguments[1], arguments[2], surefoot::read_costs(arguments[3]),
                         {arguments.begin() + 4, arguments.end()});
    } else {
        fmt::print(stderr,
                   "usage: replay_bench record MODEL WORKLOAD | replay MODEL RECORDING TOKENS:MS,... [chain] [cold] "
                   "[alone]\n");
        return 2;
    }
} catch (const std::exception& error) {
    fmt::print(stderr, "replay_bench: {}\n", error.what());
    return 2;
}
