// The inner loops of quantized products. A strip of weights is unpacked into registers once, and every token of the
// tile then passes over it, so one loop serves a single token, a draft and a prompt.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

#include "kernels/instruction_set.h"
#include "kernels/simd/unpack.h"
#include "kernels/team.h"

namespace surefoot::kernels::simd {

template <class Isa, WeightFormat Format>
class QuantizedKernel {
public:
    static void multiply(const ProductTile& tile) {
        const PackedMatrix& matrix = *tile.weights;
        const std::size_t tokens = tile.tokens;
        const std::size_t blocks = matrix.columns / traits.block_columns;
        const std::byte* block = matrix.panel(tile.first_panel);
        alignas(cache_line) std::array<float, tile_tokens * panel_rows> sums;
        for (std::size_t panel = tile.first_panel; panel < tile.last_panel; ++panel) {
            std::memset(sums.data(), 0, tokens * panel_rows * sizeof(float));
            const ActivationStrip* activations = tile.activations;
            for (std::size_t index = 0; index < blocks; ++index, block += panel_block_bytes) {
                SUREFOOT_UNROLL
                for (std::size_t strip = 0; strip < block_strips; ++strip, activations += tokens) {
                    for (std::size_t row = 0; row < panel_rows; row += pass_rows) {
                        Strips weights;
                        SUREFOOT_UNROLL
                        for (std::size_t vector = 0; vector < vectors; ++vector) {
                            weights[vector] = Block(block, row + vector * Isa::lanes).unpack(strip);
                        }
                        const std::size_t pass = (strip * panel_rows + row) / pass_rows;
                        accumulate(weights, activations, tokens, sums.data() + row,
                                   block + prefetch_distance + pass * pass_lines * cache_line);
                    }
                }
            }
            write(sums.data(), tile, panel * panel_rows);
        }
    }

    static void read_row(const PackedMatrix& matrix, std::size_t row, float* output) {
        const std::size_t lane = row % Isa::lanes;
        for (std::size_t index = 0; index < matrix.columns / strip_columns; ++index) {
            const Block block(matrix.panel(row / panel_rows) + index / block_strips * panel_block_bytes,
                              row % panel_rows - lane);
            const WeightStrip<Isa> strip = block.unpack(index % block_strips);
            for (std::size_t column = 0; column < strip_columns; ++column) {
                const auto code = static_cast<int>(strip.quads[column / 4][lane] >> (column % 4 * 8) & 0xFFU);
                const float scale = strip.scales[column / 4 / scale_quads][lane];
                *output++ = scale * static_cast<float>(code - traits.zero_point) - strip.minimum[lane];
            }
        }
    }

private:
    using Block = PackedBlock<Isa, Format>;
    using Floats = typename Isa::Floats;

    static constexpr FormatTraits traits = traits_of(Format);
    static constexpr std::size_t block_strips = traits.block_columns / strip_columns;
    static constexpr std::size_t panel_block_bytes = panel_rows * traits.block_bytes;
    static constexpr std::size_t scale_quads = strip_quads / traits.scales_per_strip;
    // The strips that are held in registers at once. They share each broadcast of activations.
    static constexpr std::size_t vectors = Isa::registers / (2 * strip_quads);
    using Strips = std::array<WeightStrip<Isa>, vectors>;
    using Dots = std::array<typename Isa::Words, vectors>;
    // The hardware's prefetcher alone stops at each page and falls behind while a tile computes.
    static constexpr std::size_t prefetch_distance = 4096 + panel_block_bytes;

    static constexpr std::size_t pass_rows = vectors * Isa::lanes;
    static constexpr std::size_t pass_lines = divide_up(pass_rows * traits.block_bytes / block_strips, cache_line);

    // A part of one pass's lines. They are spread over the first tokens, because a burst would stall the arithmetic.
    SUREFOOT_INLINE static const std::byte* prefetch(const std::byte* ahead) {
        constexpr std::size_t lines = divide_up(pass_lines, 6);
        SUREFOOT_UNROLL
        for (std::size_t line = 0; line < lines; ++line, ahead += cache_line) {
            __builtin_prefetch(ahead, 0, 2);
        }
        return ahead;
    }

    // The exact sums of codes times activations under one scale. Only Q8_0's can outgrow 16 bits.
    // They are signed numbers in unsigned types, so that the meaningless codes of a NaN may wrap around.
    SUREFOOT_INLINE static Dots dot(const Strips& weights, const ActivationStrip& token, std::size_t first_quad) {
        Dots wide{};
        std::array<typename Isa::Shorts, vectors> narrow{};
        SUREFOOT_UNROLL
        for (std::size_t quad = first_quad; quad < first_quad + scale_quads; ++quad) {
            const auto codes = Isa::splat(load<std::uint32_t>(&token.codes[4 * quad]));
            SUREFOOT_UNROLL
            for (std::size_t vector = 0; vector < vectors; ++vector) {
                const auto pairs = Isa::multiply_bytes(weights[vector].quads[quad], codes);
                if constexpr (Format == WeightFormat::Q8_0) {
                    wide[vector] += Isa::add_pairs(pairs);
                } else {
                    narrow[vector] += pairs;
                    if (quad + 1 == first_quad + scale_quads) wide[vector] = Isa::add_pairs(narrow[vector]);
                }
            }
        }
        return wide;
    }

    SUREFOOT_INLINE static void accumulate(const Strips& weights, const ActivationStrip* token, std::size_t tokens,
                                           float* sums, const std::byte* ahead) {
        const ActivationStrip* end = token + tokens;
        const std::byte* last_ahead = ahead + pass_lines * cache_line;
        do {
            if (ahead < last_ahead) ahead = prefetch(ahead);
            const Floats scale = Isa::splat(token->scale);
            std::array<Floats, vectors> totals;
            SUREFOOT_UNROLL
            for (std::size_t part = 0; part < traits.scales_per_strip; ++part) {
                const Dots dots = dot(weights, *token, part * scale_quads);
                const Floats offset = Isa::splat(token->offsets[part]);
                SUREFOOT_UNROLL
                for (std::size_t vector = 0; vector < vectors; ++vector) {
                    const WeightStrip<Isa>& strip = weights[vector];
                    const Floats sum = part == 0 ? load<Floats>(sums + vector * Isa::lanes) : totals[vector];
                    const Floats codes = to_floats<Isa>(dots[vector]);
                    totals[vector] =
                        traits.zero_point != 0
                            ? Isa::fma(strip.scales[part], Isa::fma(codes, scale, offset), sum)
                            : Isa::fma(strip.scales[part], codes * scale, Isa::fma(strip.minimum, offset, sum));
                }
            }
            SUREFOOT_UNROLL
            for (std::size_t vector = 0; vector < vectors; ++vector) store(sums + vector * Isa::lanes, totals[vector]);
            sums += panel_rows;
        } while (++token != end);
        while (ahead < last_ahead) ahead = prefetch(ahead);
    }

    SUREFOOT_INLINE static void write(const float* sums, const ProductTile& tile, std::size_t first_row) {
        const std::size_t rows = tile.weights->rows;
        for (std::size_t token = 0; token < tile.tokens; ++token) {
            float* output = tile.output + token * rows + first_row;
            if (rows - first_row >= panel_rows) {
                std::memcpy(output, sums + token * panel_rows, panel_rows * sizeof(float));
            } else {
                std::memcpy(output, sums + token * panel_rows, (rows - first_row) * sizeof(float));
            }
        }
    }
};

template <class Isa>
void multiply(const ProductTile& tile) {
    with_format(tile.weights->format, [&]<WeightFormat Format>() { QuantizedKernel<Isa, Format>::multiply(tile); });
}

template <class Isa>
void read_row(const PackedMatrix& matrix, std::size_t row, float* output) {
    with_format(matrix.format,
                [&]<WeightFormat Format>() { QuantizedKernel<Isa, Format>::read_row(matrix, row, output); });
}

template <class Isa>
void quantize(const float* input, std::size_t strips, WeightFormat format, ActivationStrip* output,
              std::size_t stride) {
    const int factor = -std::max(traits_of(format).zero_point, 1);
    const bool two_scales = traits_of(format).scales_per_strip == 2;
    for (std::size_t index = 0; index < strips; ++index) {
        ActivationStrip& strip = output[index * stride];
        const auto [scale, first_half, second_half] = Isa::quantize_strip(input + index * strip_columns, strip.codes);
        strip.scale = scale;
        strip.offsets = {scale * static_cast<float>(factor * (two_scales ? first_half : first_half + second_half)),
                         scale * static_cast<float>(factor * second_half)};
    }
}

}  // namespace surefoot::kernels::simd
