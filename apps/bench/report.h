// A benchmark's results, and their three forms.
#pragma once

#include <string>
#include <vector>

#include "bench/measure.h"

namespace surefoot::bench {

struct Report {
    struct Server {
        std::string name;
        bool own = false;                  // a variant of surefoot, not a peer
        std::vector<std::string> options;  // of a variant
        std::string instruction_set;       // of a peer, as the user stated it
    };

    std::string model;
    std::string machine;
    std::vector<Server> servers;  // the others are compared with the first
    std::vector<Results> workloads;
    std::string extra_body = "{}";  // the JSON that went into every request

    // A line for each setting that a reader needs to judge the figures.
    std::vector<std::string> conditions() const;
};

// Markdown that also lines up in a terminal.
std::string render_table(const Report& report, const Results& results);
// The summaries, and every sample with its answer.
std::string render_json(const Report& report);
// SVG: the mean generation and prompt time of a request, and the share of fields that were right.
std::string render_chart(const Report& report);

}  // namespace surefoot::bench
