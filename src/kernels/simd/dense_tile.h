// The inner loop of products with unquantized weights. Column c is summed in lane c % lane_group, and the lanes are
// added in a fixed order; a narrower vector makes one pass for each part of the group.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

#include "kernels/instruction_set.h"
#include "kernels/simd/vectors.h"
#include "kernels/team.h"

namespace surefoot::kernels::simd {

template <class Isa, DenseFormat Format>
class DenseKernel {
public:
    static void multiply(const DenseTile& tile) {
        // A few tokens stay in the first-level cache while a panel of rows, which is smaller per column, passes them.
        for (std::size_t first = tile.first_row; first < tile.last_row; first += panel_rows) {
            const std::size_t last = std::min(tile.last_row, first + panel_rows);
            for (std::size_t token = 0; token < tile.tokens; token += most_tokens) {
                multiply_panel<most_tokens>(tile, first, last, token);
            }
        }
    }

private:
    using Floats = typename Isa::Floats;

    static constexpr std::size_t element_bytes = Format == DenseFormat::F32 ? 4 : 2;
    static constexpr std::size_t tile_rows = 4;
    static constexpr std::size_t step_bytes = tile_rows * Isa::lanes * element_bytes;
    static constexpr std::size_t most_tokens = Isa::registers >= 32 ? 6 : 3;

    template <std::size_t Tokens>
    using Sums = std::array<std::array<Floats, Tokens>, tile_rows>;
    using Rows = std::array<const std::byte*, tile_rows>;

    SUREFOOT_INLINE static Floats widen(const std::byte* weights) {
        if constexpr (Format == DenseFormat::F16) return Isa::from_halves(weights);
        if constexpr (Format == DenseFormat::BF16) return Isa::from_bfloats(weights);
        return load<Floats>(weights);
    }

    // Adds one vector of columns, of which only the first `count` exist.
    template <std::size_t Tokens>
    SUREFOOT_INLINE static void accumulate(const Rows& rows, const float* const* inputs, std::size_t column,
                                           std::size_t count, Sums<Tokens>& sums) {
        std::array<Floats, Tokens> activations{};
        SUREFOOT_UNROLL
        for (std::size_t token = 0; token < Tokens; ++token) {
            std::memcpy(&activations[token], inputs[token] + column, count * sizeof(float));
        }
        SUREFOOT_UNROLL
        for (std::size_t row = 0; row < tile_rows; ++row) {
            std::array<std::byte, sizeof(Floats)> last{};
            const std::byte* from = rows[row] + column * element_bytes;
            if (count < Isa::lanes) std::memcpy(last.data(), from, count * element_bytes);
            const Floats weights = widen(count < Isa::lanes ? last.data() : from);
            SUREFOOT_UNROLL
            for (std::size_t token = 0; token < Tokens; ++token) {
                sums[row][token] = Isa::fma(weights, activations[token], sums[row][token]);
            }
        }
    }

    // Takes `Tokens` tokens, or as many as are left.
    template <std::size_t Tokens>
    static void multiply_panel(const DenseTile& tile, std::size_t first_row, std::size_t last_row, std::size_t token) {
        if constexpr (Tokens > 1) {
            if (token + Tokens > tile.tokens) return multiply_panel<Tokens - 1>(tile, first_row, last_row, token);
        }
        for (std::size_t row = first_row; row < last_row; row += tile_rows) multiply_rows<Tokens>(tile, row, token);
    }

    template <std::size_t Tokens>
    static void multiply_rows(const DenseTile& tile, std::size_t first_row, std::size_t first_token) {
        const DenseMatrix& matrix = tile.weights;
        const std::size_t row_count = std::min(tile_rows, tile.last_row - first_row);
        Rows rows;
        for (std::size_t row = 0; row < tile_rows; ++row) {
            rows[row] = matrix.data + (first_row + std::min(row, row_count - 1)) * matrix.columns * element_bytes;
        }
        const std::byte* ahead = rows[0] + 2 * tile_rows * matrix.columns * element_bytes;
        const float* const* inputs = tile.inputs + first_token;
        std::array<std::array<float, lane_group>, tile_rows * Tokens> groups;
        for (std::size_t lane = 0; lane < lane_group; lane += Isa::lanes) {
            Sums<Tokens> sums{};
            std::size_t column = lane;
            for (; column + Isa::lanes <= matrix.columns; column += lane_group) {
                SUREFOOT_UNROLL
                for (std::size_t at = 0; at < step_bytes; at += cache_line) __builtin_prefetch(ahead + at, 0, 2);
                ahead += step_bytes;
                accumulate<Tokens>(rows, inputs, column, Isa::lanes, sums);
            }
            if (column < matrix.columns) accumulate<Tokens>(rows, inputs, column, matrix.columns - column, sums);
            SUREFOOT_UNROLL
            for (std::size_t row = 0; row < tile_rows; ++row) {
                SUREFOOT_UNROLL
                for (std::size_t token = 0; token < Tokens; ++token)
                    store(&groups[row * Tokens + token][lane], sums[row][token]);
            }
        }
        for (std::size_t index = 0; index < row_count * Tokens; ++index) {
            tile.output.of(first_token + index % Tokens)[first_row + index / Tokens] =
                Isa::sum_group(groups[index].data());
        }
    }
};

template <class Isa>
void multiply_dense(const DenseTile& tile) {
    switch (tile.weights.format) {
        case DenseFormat::F32: DenseKernel<Isa, DenseFormat::F32>::multiply(tile); break;
        case DenseFormat::F16: DenseKernel<Isa, DenseFormat::F16>::multiply(tile); break;
        case DenseFormat::BF16: DenseKernel<Isa, DenseFormat::BF16>::multiply(tile); break;
    }
}

}  // namespace surefoot::kernels::simd
