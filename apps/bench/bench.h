// `surefoot bench`: compares variants of surefoot and other OpenAI-compatible servers over HTTP.
// docs/benchmark.md describes the method and the report.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace surefoot::bench {

struct Options {
    std::string program;                             // surefoot itself
    std::string model;                               // a GGUF's path
    std::vector<std::string> common_options;         // for every variant, such as --threads 4
    std::vector<std::string> default_options;        // for the variants "default" and "draft" only
    std::vector<std::string> draft_options;          // what the variant "draft" adds; empty without a draft model
    std::vector<std::string> variants;               // of default, draft, plain and stock; empty for all that apply
    std::vector<std::string> peers;                  // NAME=URL
    std::vector<std::string> peer_instruction_sets;  // NAME=TEXT
    std::string extra_body = "{}";                   // a JSON object to merge into every request
    std::vector<std::string> workloads;              // files; empty for the built-in ones
    std::size_t limit = 0;                           // requests from each workload; zero for all
    std::string out = "surefoot-bench";              // the report goes to OUT.json and OUT.svg
};

struct Output {
    std::function<void(const std::string&)> table;
    std::function<void(const std::string&)> progress;
};

// Reports each workload as soon as it is done. Returns false if a variant of surefoot failed a request.
bool run(const Options& options, const Output& output);

}  // namespace surefoot::bench
