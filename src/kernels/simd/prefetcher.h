// Fetches the next chunk of keys or values at the pace at which the present one is read. A processor stalls on
// prefetches that come faster than the memory can serve them, or drops them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/simd/vectors.h"
#include "kernels/team.h"

namespace surefoot::kernels::simd {

class Prefetcher {
public:
    Prefetcher() = default;
    // The first `bytes` of each of `count` cells.
    SUREFOOT_INLINE Prefetcher(const std::byte* data, std::size_t stride, std::size_t bytes, const std::uint32_t* cells,
                               std::size_t count)
        : data_(data), stride_(stride), bytes_(bytes), cell_(cells), last_cell_(cells + count) {}

    SUREFOOT_INLINE void advance(std::size_t bytes) {
        for (due_ += bytes; due_ >= cache_line; due_ -= cache_line) {
            if (line_ >= end_) [[unlikely]] {
                if (cell_ == last_cell_) break;
                line_ = data_ + *cell_++ * stride_;
                end_ = line_ + bytes_;
            }
            __builtin_prefetch(line_, 0, 2);
            line_ += cache_line;
        }
    }

private:
    const std::byte* data_ = nullptr;
    std::size_t stride_ = 0;
    std::size_t bytes_ = 0;
    const std::uint32_t* cell_ = nullptr;
    const std::uint32_t* last_cell_ = nullptr;
    const std::byte* line_ = nullptr;
    const std::byte* end_ = nullptr;
    std::size_t due_ = 0;  // in bytes
};

}  // namespace surefoot::kernels::simd
