#include "model/footprint.h"

#include <llama-ext.h>
#include <llama.h>

#include "kernels/coverage.h"
#include "kernels/instruction_set.h"
#include "kernels/weight_buffer.h"
#include "model/context.h"

namespace surefoot {

Footprint measure_footprint(const std::shared_ptr<const Model>& model, std::size_t cells) {
    // Our buffer type takes a weight that has no data only in this scope.
    const kernels::PackingScope packing;
    const Context context(model, {.cells = cells, .threads = 1});
    Footprint footprint{.parameters = llama_model_n_params(model->handle()),
                        .quantization = llama_ftype_name(llama_model_ftype(model->handle())),
                        .batch_invariant = context.batch_invariant()};
    for (const auto& [type, bytes] : llama_get_memory_breakdown(context.handle())) {
        footprint.weights += bytes.model;
        footprint.cache += bytes.context;
        footprint.compute += bytes.compute;
    }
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
