// How much of a model's work runs on our kernels.
#pragma once

#include <cstdint>
#include <set>
#include <string>

struct llama_context;

namespace surefoot::kernels {

struct Coverage {
    std::uint64_t matrix_bytes = 0;  // of the weights that are multiplied
    std::uint64_t covered_bytes = 0;
    std::set<std::string> stock;  // what llama.cpp computes instead, such as "iq2_xs matrices" or "attention"
};

// Reads it from the graph for one token, which replaces the graph that the context has reserved.
Coverage coverage_of(llama_context& context);

}  // namespace surefoot::kernels
