// Adds up the samples of a workload, or of one of its groups, for each server.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bench/measure.h"
#include "bench/score.h"

namespace surefoot::bench {

// How many times as fast the first server was as this one, over the cases that both served.
struct Gain {
    double generation = 0;
    double end_to_end = 0;
    double per_token = 0;  // of generation; it differs from `generation` when the answers differ in length
};

// Sums over the cases that the server answered without an error.
struct Summary {
    std::size_t cases = 0;
    std::size_t served = 0;  // zero also if it ignored every demand for a call or for JSON
    std::string problem;     // why not all were served

    double prompt_seconds = 0;
    double generation_seconds = 0;
    std::uint64_t prompt_tokens = 0;
    std::uint64_t tokens = 0;
    std::size_t unfinished = 0;  // cut short, as by the token limit

    // These cover every case with an expected answer. An error is a wrong answer.
    std::size_t judged = 0;
    std::size_t correct = 0;
    std::size_t fields = 0;
    std::size_t right_fields = 0;
    std::size_t null_fields = 0;
    std::size_t invented_keys = 0;

    // From the "fields" of its answers, if it gave any.
    std::size_t spans = 0;
    std::size_t true_spans = 0;
    std::vector<RatedField> rated;

    std::size_t identical = 0;  // answers that are byte for byte the first server's, with their spans and confidences
    std::optional<Gain> gain;

    double tokens_per_second() const { return static_cast<double>(tokens) / generation_seconds; }
    // Of all the fields.
    double percent(std::size_t count) const { return 100.0 * static_cast<double>(count) / static_cast<double>(fields); }
};

// One for each server. An empty `group` means the whole workload.
std::vector<Summary> summarize(const Results& results, const std::string& group = {});

// In the order of their first cases.
std::vector<std::string> groups_of(const Workload& workload);

}  // namespace surefoot::bench
