#include "kernels/branches.h"

#include <utility>

#include <llama-kv-cache.h>

#include "kernels/attention_plan.h"

namespace surefoot::kernels {

void Branches::set(std::vector<HiddenToken> hidden) {
    hidden_ = std::move(hidden);
    cells_.clear();
}

void Branches::note_write(const ggml_tensor& set_rows, const CacheCells& cells) {
    if (hidden_.empty()) return;
    const llama_kv_cache* cache = cells.cache_of(set_rows);
    if (cache == nullptr || cells_.contains(cache)) return;
    const ggml_tensor& rows = *set_rows.src[1];
    GGML_ASSERT(rows.type == GGML_TYPE_I64);
    const auto* first = static_cast<const std::int64_t*>(rows.data);
    cells_[cache].assign(first, first + rows.ne[0]);
}

void Branches::mend(const ggml_tensor& mask, const ggml_tensor& keys, const CacheCells& cells) const {
    if (hidden_.empty()) return;
    const std::vector<std::int64_t>& cell_of = cells_.at(cells.cache_of(keys));
    for (const auto [from, token] : hidden_) {
        auto* row = reinterpret_cast<std::uint16_t*>(static_cast<std::byte*>(mask.data) + from * mask.nb[1]);
        row[cell_of.at(token)] = AttentionMask::hidden;
    }
}

void Branches::free_cells(std::span<const std::size_t> tokens) const {
    for (const auto& [cache, cell_of] : cells_) {
        // llama.cpp removes cells only by position, which cannot tell siblings apart.
        auto& cells = const_cast<llama_kv_cells&>(cache->get_cells(0));
        for (const std::size_t token : tokens) {
            const auto cell = static_cast<std::uint32_t>(cell_of.at(token));
            if (!cells.is_empty(cell)) cells.rm(cell);
        }
    }
}

}  // namespace surefoot::kernels
