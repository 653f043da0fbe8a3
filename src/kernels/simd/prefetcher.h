// Fetches the next chunk of keys or values one cache line at a time, from inside the loops that work on the present
// one. A burst of prefetches would stall those loops, and leave the memory idle afterwards.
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

    SUREFOOT_INLINE bool done() const { return line_ >= end_ && cell_ == last_cell_; }

    SUREFOOT_INLINE void step() {
        if (line_ >= end_) [[unlikely]] {
            if (cell_ == last_cell_) return;
            line_ = data_ + *cell_++ * stride_;
            end_ = line_ + bytes_;
        }
        __builtin_prefetch(line_, 0, 2);
        line_ += cache_line;
    }

private:
    const std::byte* data_ = nullptr;
    std::size_t stride_ = 0;
    std::size_t bytes_ = 0;
    const std::uint32_t* cell_ = nullptr;
    const std::uint32_t* last_cell_ = nullptr;
    const std::byte* line_ = nullptr;
    const std::byte* end_ = nullptr;
};

}  // namespace surefoot::kernels::simd
