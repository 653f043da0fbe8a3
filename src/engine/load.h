// Builds an engine from model files.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/disk/options.h"
#include "engine/engine.h"
#include "model/context.h"
#include "model/model.h"

namespace surefoot {

struct LoadOptions {
    int threads = 0;              // zero means every core
    std::size_t context = 0;      // tokens for all requests together; zero picks a size
    std::size_t parallel = 1;     // requests that run at once
    std::size_t spare_slots = 0;  // further conversations whose prefixes stay cached
    bool speculate = true;
    bool trees = true;
    std::filesystem::path warm_start;  // it need not exist
    std::optional<std::filesystem::path> draft;
    bool draft_anyway = false;
    CacheType cache_type = CacheType::F16;  // the draft model's is always F16
    std::optional<disk::Options> disk_cache;
    std::vector<std::shared_ptr<const Adapter>> adapters;
    const TimeSource* clock = &real_clock();
};

// What decides the memory of the context that load_engine() would make.
ContextOptions context_size_for(const Model& model, const LoadOptions& options);
// Its tokens, with a warning if the options ask for more than the model can use.
std::size_t cells_for(const Model& model, const LoadOptions& options);

// A draft model that check_compat refuses is left out, with a warning that says why. A disk cache needs `weights`, the
// disk::weights_identity() of the file from which the model was loaded.
std::unique_ptr<Engine> load_engine(const std::shared_ptr<const Model>& model, const LoadOptions& options,
                                    std::string_view weights = {});

}  // namespace surefoot
