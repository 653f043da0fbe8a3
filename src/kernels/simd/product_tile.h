// The inner loops of quantized products. A strip of weights is unpacked into registers once, and every token of the
// tile then passes over it, so one loop serves a single token, a draft and a prompt.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <utility>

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
                    prefetch(block, strip);
                    for (std::size_t row = 0; row < panel_rows; row += Isa::lanes) {
                        accumulate(Block(block, row).unpack(strip), activations, tokens, sums.data() + row);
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
    // The hardware's prefetcher alone stops at each page and falls behind while a tile computes.
    static constexpr std::size_t prefetch_distance = 4096;

    SUREFOOT_INLINE static void prefetch(const std::byte* block, std::size_t strip) {
        constexpr std::size_t lines = divide_up(panel_block_bytes, block_strips * cache_line);
        SUREFOOT_UNROLL
        for (std::size_t line = 0; line < lines; ++line) {
            __builtin_prefetch(block + prefetch_distance + (strip * lines + line) * cache_line, 0, 2);
        }
    }

    // The exact sum of codes times activations under one scale. Only Q8_0's can outgrow 16 bits.
    SUREFOOT_INLINE static typename Isa::Ints dot(const WeightStrip<Isa>& weights, const ActivationStrip& token,
                                                  std::size_t first_quad) {
        typename Isa::Ints wide{};
        typename Isa::Shorts narrow{};
        SUREFOOT_UNROLL
        for (std::size_t quad = first_quad; quad < first_quad + scale_quads; ++quad) {
            const auto pairs =
                Isa::multiply_bytes(weights.quads[quad], Isa::splat(load<std::uint32_t>(&token.codes[4 * quad])));
            if constexpr (Format == WeightFormat::Q8_0) {
                wide += Isa::add_pairs(pairs);
            } else {
                narrow += pairs;
            }
        }
        return Format == WeightFormat::Q8_0 ? wide : Isa::add_pairs(narrow);
    }

    SUREFOOT_INLINE static void accumulate(const WeightStrip<Isa>& weights, const ActivationStrip* token,
                                           std::size_t tokens, float* sums) {
        const ActivationStrip* end = token + tokens;
        do {
            auto sum = load<Floats>(sums);
            const Floats scale = Isa::splat(token->scale);
            SUREFOOT_UNROLL
            for (std::size_t part = 0; part < traits.scales_per_strip; ++part) {
                const Floats codes = to_floats<Isa>(dot(weights, *token, part * scale_quads));
                const Floats offset = Isa::splat(token->offsets[part]);
                if constexpr (traits.zero_point != 0) {
                    sum = Isa::fma(weights.scales[part], Isa::fma(codes, scale, offset), sum);
                } else {
                    sum = Isa::fma(weights.scales[part], codes * scale, Isa::fma(weights.minimum, offset, sum));
                }
            }
            store(sums, sum);
            sums += panel_rows;
        } while (++token != end);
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

// Calls visit(kernel) with the QuantizedKernel of a format that is known only at run time.
template <class Isa, std::size_t Index = 0, class Visit>
void with_kernel(WeightFormat format, const Visit& visit) {
    if constexpr (Index < format_traits.size()) {
        constexpr auto candidate = static_cast<WeightFormat>(Index);
        format == candidate ? visit(QuantizedKernel<Isa, candidate>{}) : with_kernel<Isa, Index + 1>(format, visit);
    }
}

template <class Isa>
void multiply(const ProductTile& tile) {
    with_kernel<Isa>(tile.weights->format, [&](auto kernel) { kernel.multiply(tile); });
}

template <class Isa>
void read_row(const PackedMatrix& matrix, std::size_t row, float* output) {
    with_kernel<Isa>(matrix.format, [&](auto kernel) { kernel.read_row(matrix, row, output); });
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
