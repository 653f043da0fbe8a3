// A small product of float matrices that lie in the cache, for attention's scores and its weighted values.
// Each output is one chain of fused multiply-adds in order of depth, so the shape of a tile cannot change it.
#pragma once

#include <array>
#include <cstddef>

#include "kernels/simd/vectors.h"

namespace surefoot::kernels::simd {

// output (rows x width) = left (rows x depth) times right (depth x width). Strides are in floats.
struct FloatProduct {
    const float* left;
    std::size_t left_stride;
    const float* right;
    std::size_t right_stride;
    float* output;
    std::size_t output_stride;
    std::size_t depth;
    std::size_t width;  // a multiple of the lanes
    bool resume;        // continues the sums that `output` holds
};

template <class Isa, std::size_t Rows, std::size_t Vectors>
SUREFOOT_INLINE void multiply_float_tile(const FloatProduct& product, std::size_t first_row, std::size_t column) {
    using Floats = typename Isa::Floats;
    const float* left = product.left + first_row * product.left_stride;
    const float* right = product.right + column;
    float* output = product.output + first_row * product.output_stride + column;
    const std::size_t output_stride = product.output_stride;
    std::array<std::array<Floats, Vectors>, Rows> sums;
    SUREFOOT_UNROLL
    for (std::size_t row = 0; row < Rows; ++row) {
        SUREFOOT_UNROLL
        for (std::size_t vector = 0; vector < Vectors; ++vector) {
            sums[row][vector] =
                product.resume ? load<Floats>(output + row * output_stride + vector * Isa::lanes) : Floats{};
        }
    }
    for (std::size_t step = 0; step < product.depth; ++step, right += product.right_stride) {
        SUREFOOT_UNROLL
        for (std::size_t row = 0; row < Rows; ++row) {
            const Floats factor = Isa::splat(left[row * product.left_stride + step]);
            SUREFOOT_UNROLL
            for (std::size_t vector = 0; vector < Vectors; ++vector) {
                sums[row][vector] = Isa::fma(factor, load<Floats>(right + vector * Isa::lanes), sums[row][vector]);
            }
        }
    }
    SUREFOOT_UNROLL
    for (std::size_t row = 0; row < Rows; ++row) {
        SUREFOOT_UNROLL
        for (std::size_t vector = 0; vector < Vectors; ++vector) {
            store(output + row * output_stride + vector * Isa::lanes, sums[row][vector]);
        }
    }
}

// Takes `Rows` rows at a time from `row` on, and leaves the rest to smaller tiles.
template <class Isa, std::size_t Rows = 6>
void multiply_floats(const FloatProduct& product, std::size_t rows, std::size_t row = 0) {
    constexpr std::size_t vectors = (Rows + 1) * 4 < Isa::registers ? 4 : 2;
    for (; row + Rows <= rows; row += Rows) {
        std::size_t column = 0;
        for (; column + vectors * Isa::lanes <= product.width; column += vectors * Isa::lanes) {
            multiply_float_tile<Isa, Rows, vectors>(product, row, column);
        }
        for (; column < product.width; column += Isa::lanes) multiply_float_tile<Isa, Rows, 1>(product, row, column);
    }
    if constexpr (Rows > 1) {
        if (row < rows) multiply_floats<Isa, Rows - 1>(product, rows, row);
    }
}

}  // namespace surefoot::kernels::simd
