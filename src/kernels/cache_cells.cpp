#include "kernels/cache_cells.h"

#include <llama-kv-cache-iswa.h>
#include <llama-kv-cache.h>
#include <llama-memory-hybrid-iswa.h>
#include <llama-memory-hybrid.h>

namespace surefoot::kernels {

CacheCells::CacheCells(const llama_context& context) {
    const llama_memory_i* memory = llama_get_memory(&context);
    if (const auto* hybrid = dynamic_cast<const llama_memory_hybrid*>(memory)) memory = hybrid->get_mem_attn();
    if (const auto* hybrid = dynamic_cast<const llama_memory_hybrid_iswa*>(memory)) memory = hybrid->get_mem_attn();
    if (const auto* windowed = dynamic_cast<const llama_kv_cache_iswa*>(memory)) {
        add(windowed->get_base());
        add(windowed->get_swa());
    }
    add(dynamic_cast<const llama_kv_cache*>(memory));
}

void CacheCells::add(const llama_kv_cache* cache) {
    if (cache == nullptr || cache->get_n_stream() != 1) return;
    for (const std::uint32_t layer : cache->get_layer_ids()) {
        caches_[cache->get_k_storage(static_cast<std::int32_t>(layer))] = cache;
    }
}

bool CacheCells::holds(const ggml_tensor& keys) const {
    if (!batch_.empty()) return keys.ne[1] == std::ssize(batch_);
    return keys.view_offs == 0 && caches_.contains(keys.view_src);
}

const llama_kv_cache* CacheCells::cache_of(const ggml_tensor& keys) const {
    const auto found = caches_.find(keys.view_src);
    return found != caches_.end() ? found->second : nullptr;
}

std::vector<std::int32_t> CacheCells::positions(const ggml_tensor& keys) const {
    if (!batch_.empty()) return batch_;
    const llama_kv_cells& cells = caches_.at(keys.view_src)->get_cells(0);
    std::vector<std::int32_t> result(static_cast<std::size_t>(keys.ne[1]));
    for (std::uint32_t cell = 0; cell < result.size(); ++cell) {
        result[cell] = cells.is_empty(cell) ? -1 : cells.pos_get(cell);
    }
    return result;
}

}  // namespace surefoot::kernels
