// Reads the position that each cell of llama.cpp's KV cache holds, which an attention node does not say.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

struct ggml_tensor;
struct llama_context;
class llama_kv_cache;

namespace surefoot::kernels {

class CacheCells {
public:
    CacheCells() = default;
    explicit CacheCells(const llama_context& context);

    // An encoder has no cache: its cells are the tokens of the next batch, which have these positions.
    void set_batch(std::span<const std::int32_t> positions) { batch_.assign(positions.begin(), positions.end()); }

    // Whether `keys` is a view of a unified cache of this context, or is of that batch.
    bool holds(const ggml_tensor& keys) const;
    // The cache whose keys these are a view of, or null.
    const llama_kv_cache* cache_of(const ggml_tensor& keys) const;
    // The position in each cell of that view, or -1 for an empty cell.
    std::vector<std::int32_t> positions(const ggml_tensor& keys) const;

private:
    void add(const llama_kv_cache* cache);

    std::unordered_map<const ggml_tensor*, const llama_kv_cache*> caches_;  // by the key tensor of each layer
    std::vector<std::int32_t> batch_;
};

}  // namespace surefoot::kernels
