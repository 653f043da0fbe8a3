// What running a model would take, found from its graph and the shapes of its tensors. No weight is read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "model/context.h"
#include "model/model.h"

struct llama_context;

namespace surefoot {

struct Footprint {
    std::uint64_t parameters = 0;
    std::string quantization;

    // In bytes, on all devices together.
    std::uint64_t weights = 0;
    std::uint64_t cache = 0;
    std::uint64_t compute = 0;
    std::uint64_t tables = 0;       // the vocabulary's, and the logits
    std::uint64_t checkpoints = 0;  // the most that they can grow to
    std::uint64_t on_workers = 0;   // the part of the first three that other machines hold

    std::string instruction_set;     // of surefoot's kernels; empty where llama.cpp's do all the work
    double coverage = 0;             // the share of the matrices' bytes that surefoot's kernels multiply
    std::vector<std::string> stock;  // what they leave to llama.cpp
    bool batch_invariant = false;

    // On this machine.
    std::uint64_t most() const { return weights + cache + compute + tables + checkpoints - on_workers; }
};

// Says nothing of the kernels, the logits or checkpoints.
Footprint memory_footprint(const llama_context& context);

// For a context of `cells` tokens. The model was loaded without its weights.
Footprint measure_footprint(const std::shared_ptr<const Model>& model, std::size_t cells, std::size_t slots = 1,
                            CacheType cache_type = CacheType::F16);

}  // namespace surefoot
