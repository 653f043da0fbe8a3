#include "model/footprint.h"

#include <algorithm>

#include <llama-ext.h>
#include <llama.h>

#include "kernels/coverage.h"
#include "kernels/instruction_set.h"
#include "kernels/weight_buffer.h"

namespace surefoot {
namespace {

// llama.cpp's tables and merges, ours, the constraints' trie and the successor table, as measured on vocabularies of
// 49,000 and 100,000.
constexpr std::uint64_t bytes_per_token = 1200;

// A checkpoint holds the part of the cache that each slot has for itself.
std::uint64_t most_checkpoint_bytes(const std::shared_ptr<const Model>& model, const ContextOptions& options) {
    const auto cache_for = [&](std::size_t slots) {
        const Context context(model,
                              {.cells = options.cells, .slots = slots, .threads = 1, .cache_type = options.cache_type});
        std::uint64_t cache = 0;
        for (const auto& [type, bytes] : llama_get_memory_breakdown(context.handle())) cache += bytes.context;
        return cache;
    };
    const std::uint64_t newest = options.slots * (cache_for(2) - cache_for(1));
    return newest + std::min<std::uint64_t>(Context::lasting_checkpoints * newest, options.checkpoint_bytes);
}

}  // namespace

Footprint memory_footprint(const llama_context& context) {
    const llama_model* model = llama_get_model(&context);
    const auto tokens = static_cast<std::uint64_t>(llama_vocab_n_tokens(llama_model_get_vocab(model)));
    Footprint footprint{.parameters = llama_model_n_params(model),
                        .quantization = llama_ftype_name(llama_model_ftype(model)),
                        .tables = tokens * bytes_per_token};
    for (const auto& [type, bytes] : llama_get_memory_breakdown(&context)) {
        footprint.weights += bytes.model;
        footprint.cache += bytes.context;
        footprint.compute += bytes.compute;
        if (is_worker(ggml_backend_buft_get_device(type))) footprint.on_workers += bytes.total();
    }
    return footprint;
}

Footprint measure_footprint(const std::shared_ptr<const Model>& model, std::size_t cells, std::size_t slots,
                            CacheType cache_type) {
    // Our buffer type takes a weight that has no data only in this scope.
    const kernels::PackingScope packing;
    const ContextOptions options{.cells = cells, .slots = slots, .threads = 1, .cache_type = cache_type};
    const Context context(model, options);
    Footprint footprint = memory_footprint(*context.handle());
    footprint.batch_invariant = context.batch_invariant();
    footprint.tables += model->vocabulary()->size() * context.shape().outputs * sizeof(float);
    if (context.shape().needs_checkpoints) footprint.checkpoints = most_checkpoint_bytes(model, options);
    if (model->instruction_set() == nullptr) return footprint;

    const kernels::Coverage coverage = kernels::coverage_of(*context.handle());
    footprint.instruction_set = model->instruction_set()->name;
    footprint.stock.assign(coverage.stock.begin(), coverage.stock.end());
    if (coverage.matrix_bytes > 0) {
        footprint.coverage = static_cast<double>(coverage.covered_bytes) / static_cast<double>(coverage.matrix_bytes);
    }
    return footprint;
}

}  // namespace surefoot
