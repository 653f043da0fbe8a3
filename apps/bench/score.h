// Judges an answer against a case's "expected", and its spans against the user's text. docs/benchmark.md has the rules.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "bench/reply.h"
#include "bench/workload.h"

namespace surefoot::bench {

// A field for which the server gave a confidence.
struct RatedField {
    double confidence = 0;
    bool right = false;
};

struct Score {
    bool correct = false;
    std::size_t fields = 0;  // the expected record's scalars, or a call's name and arguments; 0 with nothing expected
    std::size_t right_fields = 0;
    std::size_t null_fields = 0;    // those that an empty record would get right
    std::size_t invented_keys = 0;  // neither expected nor declared
    std::size_t spans = 0;
    std::size_t true_spans = 0;
    std::vector<RatedField> rated;
};

Score score(const Case& item, const Answer& answer);

// The chance that a right field has more confidence than a wrong one, with ties as halves. It needs one of each.
std::optional<double> auroc(std::vector<RatedField> fields);

// Whether the answer so much as begins the call or the JSON that the case demands.
bool heeds_demand(const Case& item, const Answer& answer);

}  // namespace surefoot::bench
