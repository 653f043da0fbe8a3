// The inner loops of quantized products. A strip of weights is unpacked into registers once, and the tokens of the
// tile then pass over it in groups, so one loop serves a single token, a draft and a prompt.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

#include "kernels/instruction_set.h"
#include "kernels/simd/strip_dots.h"
#include "kernels/team.h"

namespace surefoot::kernels::simd {

template <class Isa, WeightFormat Format>
class QuantizedKernel {
public:
    static void multiply(const ProductTile& tile) {
        static_assert(best_group_tokens == 4 && most_group_tokens == 5);
        switch (group_for(tile.tokens)) {
            case 1: return multiply_panels<1>(tile);
            case 2: return multiply_panels<2>(tile);
            case 3: return multiply_panels<3>(tile);
            case 4: return multiply_panels<4>(tile);
            default: return multiply_panels<5>(tile);
        }
    }

    static void read_row(const QuantizedMatrix& matrix, std::size_t row, float* output) {
        const std::size_t lane = row % Isa::lanes;
        for (std::size_t index = 0; index < matrix.columns / strip_columns; ++index) {
            const Block block(matrix.panel(row / panel_rows) + index / block_strips * panel_block_bytes,
                              row % panel_rows - lane);
            WeightStrip<Isa> strip;
            block.unpack(index % block_strips, strip);
            for (std::size_t column = 0; column < strip_columns; ++column) {
                const auto code = static_cast<int>(strip.quads[column / 4][lane] >> (column % 4 * 8) & 0xFFU);
                const std::size_t part = column / 4 / scale_quads;
                *output++ = strip.scales[part][lane] * static_cast<float>(code - traits.zero_point) -
                            strip.minimums[part][lane];
            }
        }
    }

private:
    using Block = PackedBlock<Isa, Format>;
    using Floats = typename Isa::Floats;
    using Words = typename Isa::Words;

    static constexpr FormatTraits traits = traits_of(Format);
    static constexpr std::size_t block_strips = traits.block_columns / strip_columns;
    static constexpr std::size_t panel_block_bytes = panel_rows * traits.block_bytes;
    static constexpr std::size_t scale_quads = strip_quads / traits.scales_per_strip;
    // The strips that are held in registers at once. They share each broadcast of activations.
    static constexpr std::size_t vectors = Isa::registers / (2 * strip_quads);
    using Strips = std::array<WeightStrip<Isa>, vectors>;
    template <std::size_t Group>
    using Products = StripDots<Isa, Format, Group, vectors>;
    // The hardware's prefetcher alone stops at each page and falls behind while a tile computes.
    static constexpr std::size_t prefetch_distance = Isa::prefetch_bytes + panel_block_bytes;

    static constexpr std::size_t pass_rows = vectors * Isa::lanes;
    static constexpr std::size_t pass_bytes = pass_rows * traits.block_bytes / block_strips;

    // All groups of a tile are of one size, since a second loop would cost registers. The last may run past the
    // tile's tokens, into activations and sums that do not matter.
    static std::size_t group_for(std::size_t tokens) {
        if (tokens <= most_group_tokens) return tokens;
        const auto waste = [tokens](std::size_t group) { return (group - tokens % group) % group; };
        const std::size_t other = waste(5) <= waste(3) ? 5 : 3;
        return waste(4) <= waste(other) ? 4 : other;
    }

    // A branch for each strip makes its shifts constant, and leaves one copy of the loop that multiplies.
    template <std::size_t Strip = 0>
    SUREFOOT_INLINE static void unpack(const std::byte* block, std::size_t row, std::size_t strip, Strips& weights) {
        if constexpr (Strip + 1 < block_strips) {
            if (strip != Strip) return unpack<Strip + 1>(block, row, strip, weights);
        }
        SUREFOOT_UNROLL
        for (std::size_t vector = 0; vector < vectors; ++vector) {
            Block(block, row + vector * Isa::lanes).unpack(Strip, weights[vector]);
        }
    }

    template <std::size_t Group>
    static void multiply_panels(const ProductTile& tile) {
        // One token waits for memory. Several streams help only if they alternate often.
        constexpr std::size_t most_streams = Group == 1 && block_strips == 1 ? Isa::streams : 1;
        const std::size_t tokens = Group <= 2 ? Group : tile.tokens;
        const std::size_t panel_bytes = tile.weights.panel_bytes();
        alignas(cache_line) std::array<std::array<float, (tile_tokens + Group) * panel_rows>, most_streams> sums;
        for (std::size_t panel = tile.first_panel; panel < tile.last_panel; panel += most_streams) {
            const std::size_t streams = panel + 1 == tile.last_panel ? 1 : most_streams;
            const std::byte* first = tile.weights.panel(panel);
            const bool jump = panel + streams == tile.last_panel && tile.next_weights != nullptr;
            const std::byte* next = jump ? tile.next_weights : first + streams * panel_bytes;
            for (auto& stream : sums)
                std::memset(&stream, 0, divide_up(tokens, Group) * Group * panel_rows * sizeof(float));
            for (std::size_t token = 0; token < tokens; ++token) {
                for (std::size_t row = 0; row < panel_rows; row += cache_line / sizeof(float)) {
                    __builtin_prefetch(tile.output.of(token) + panel * panel_rows + row, 1);
                }
            }
            const ActivationStrip* activations = tile.activations;
            for (std::size_t at = 0; at < panel_bytes; at += panel_block_bytes, activations += block_strips * tokens) {
                const std::size_t far = at + prefetch_distance;
                const std::byte* ahead = far < panel_bytes ? first + far : next + (far - panel_bytes);
                for (std::size_t stream = 0; stream < streams; ++stream) {
                    multiply_block<Group>(first + stream * panel_bytes + at, ahead + stream * panel_bytes, activations,
                                          tokens, sums[stream].data());
                }
            }
            for (std::size_t stream = 0; stream < streams; ++stream) {
                write(sums[stream].data(), tile, (panel + stream) * panel_rows);
            }
        }
    }

    template <std::size_t Group>
    SUREFOOT_INLINE static void multiply_block(const std::byte* block, const std::byte* ahead,
                                               const ActivationStrip* activations, std::size_t tokens, float* sums) {
#pragma GCC unroll 1
        for (std::size_t strip = 0; strip < block_strips; ++strip, activations += tokens) {
#pragma GCC unroll 1
            for (std::size_t row = 0; row < panel_rows; row += pass_rows, ahead += pass_bytes) {
                // A few tokens leave no time to fetch the weights from the second-level cache.
                constexpr int locality = Group > 2 ? 3 : 2;
                SUREFOOT_UNROLL
                for (std::size_t at = 0; at < pass_bytes; at += cache_line) __builtin_prefetch(ahead + at, 0, locality);
                Strips weights;
                unpack(block, row, strip, weights);
                SUREFOOT_UNROLL
                for (WeightStrip<Isa>& unpacked : weights) Products<Group>::arrange(unpacked);
                const ActivationStrip* token = activations;
                // Or the compiler loads the activations once for all rows, and has nowhere to keep them.
                asm volatile("" : "+r"(token));
                float* sum = sums + row;
                do {
                    accumulate<Group>(weights, token, sum);
                    token += Group;
                    sum += Group * panel_rows;
                } while (Group > 2 && token < activations + tokens);
            }
        }
    }

    template <std::size_t Group>
    SUREFOOT_INLINE static void accumulate(const Strips& weights, const ActivationStrip* tokens, float* sums) {
        SUREFOOT_UNROLL
        for (std::size_t first = 0; first < Group; first += Products<Group>::tokens) {
            SUREFOOT_UNROLL
            for (std::size_t part = 0; part < traits.scales_per_strip; ++part) {
                const auto dots = Products<Group>::of(weights, part, tokens + first);
                SUREFOOT_UNROLL
                for (std::size_t token = first; token < first + dots.size(); ++token) {
                    scale_and_add<Group>(weights, part, dots[token - first], tokens[token], sums + token * panel_rows);
                }
            }
        }
    }

    template <std::size_t Group>
    SUREFOOT_INLINE static void scale_and_add(const Strips& weights, std::size_t part,
                                              const std::array<Words, vectors>& dots, const ActivationStrip& token,
                                              float* sums) {
        const Floats scale = Isa::splat(token.scale);
        const Floats offset = Isa::splat(token.offsets[part]);
        SUREFOOT_UNROLL
        for (std::size_t vector = 0; vector < vectors; ++vector, sums += Isa::lanes) {
            const WeightStrip<Isa>& strip = weights[vector];
            const Floats dot = to_floats<Isa>(Products<Group>::widened(dots[vector]));
            if constexpr (traits.zero_point != 0) {
                store(sums, Isa::fma(strip.scales[part], Isa::fma(dot, scale, offset), load<Floats>(sums)));
            } else {
                const Floats scaled = Isa::in_order(dot * scale);
                store(sums,
                      Isa::fma(strip.scales[part], scaled, Isa::fma(strip.minimums[part], offset, load<Floats>(sums))));
            }
        }
    }

    SUREFOOT_INLINE static void write(const float* sums, const ProductTile& tile, std::size_t first_row) {
        const std::size_t rows = tile.weights.rows - first_row;
        for (std::size_t token = 0; token < tile.tokens; ++token, sums += panel_rows) {
            float* output = tile.output.of(token) + first_row;
            if (rows < panel_rows) {
                std::memcpy(output, sums, rows * sizeof(float));
                continue;
            }
            SUREFOOT_UNROLL
            for (std::size_t row = 0; row < panel_rows; row += Isa::lanes)
                store(output + row, load<Floats>(sums + row));
        }
    }
};

template <class Isa>
void multiply(const ProductTile& tile) {
    with_format(tile.weights.format, [&]<WeightFormat Format>() { QuantizedKernel<Isa, Format>::multiply(tile); });
}

template <class Isa>
void read_row(const QuantizedMatrix& matrix, std::size_t row, float* output) {
    with_format(matrix.format,
                [&]<WeightFormat Format>() { QuantizedKernel<Isa, Format>::read_row(matrix, row, output); });
}

template <class Isa>
void quantize(const float* input, std::size_t strips, WeightFormat format, ActivationStrip* output,
              std::size_t stride) {
    const int factor = -std::max(traits_of(format).zero_point, 1);
    const bool two_scales = traits_of(format).scales_per_strip == 2;
    // Taken one at a time, a strip would wait for its own peak and for the division.
    std::array<float, Isa::lanes> peaks;
    std::array<float, Isa::lanes> factors;
    peaks.fill(1);
    for (std::size_t first = 0; first < strips; first += Isa::lanes, input += Isa::lanes * strip_columns) {
        const std::size_t count = std::min(Isa::lanes, strips - first);
        for (std::size_t index = 0; index < count; ++index)
            peaks[index] = Isa::strip_peak(input + index * strip_columns);
        store(factors.data(), 127.0F / load<typename Isa::Floats>(peaks.data()));
        for (std::size_t index = 0; index < count; ++index, output += stride) {
            __builtin_prefetch(output + 3, 1);  // for the tokens that follow; stores miss the cache one by one
            const auto [first_half, second_half] =
                Isa::round_strip(input + index * strip_columns, factors[index], output->codes);
            const float scale = output->scale = peaks[index] * (1.0F / 127);
            output->offsets = {
                scale * static_cast<float>(factor * (two_scales ? first_half : first_half + second_half)),
                lowers_weights<Isa>(format) ? as<float>(128 * (first_half + second_half))
                                            : scale * static_cast<float>(factor * second_half)};
        }
    }
}

}  // namespace surefoot::kernels::simd
