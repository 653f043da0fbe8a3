// Unpacks one strip of a packed block into unsigned bytes and float scales. This is all that differs between formats.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/simd/vectors.h"
#include "kernels/weight_format.h"

namespace surefoot::kernels::simd {

constexpr std::size_t strip_quads = strip_columns / 4;

// 32 columns of `Isa::lanes` rows. A quad holds the codes of four columns in each lane.
template <class Isa>
struct WeightStrip {
    std::array<typename Isa::Words, strip_quads> quads;
    std::array<typename Isa::Floats, 2> scales;
    std::array<typename Isa::Floats, 2> minimums;
};

// One block of a panel, for the rows from `first_row` on.
template <class Isa, WeightFormat Format>
class PackedBlock {
public:
    using Words = typename Isa::Words;
    using Floats = typename Isa::Floats;
    using enum WeightFormat;

    SUREFOOT_INLINE PackedBlock(const std::byte* block, std::size_t first_row)
        : fields_(block + traits.field_bytes * first_row),
          words_(block + traits.fields * traits.field_bytes * panel_rows + 4 * first_row) {}

    SUREFOOT_INLINE void unpack(std::size_t strip, WeightStrip<Isa>& weights) const {
        SUREFOOT_UNROLL
        for (std::size_t quad = 0; quad < strip_quads; ++quad) weights.quads[quad] = codes(strip, quad);
        SUREFOOT_UNROLL
        for (std::size_t part = 0; part < traits.scales_per_strip; ++part) {
            weights.scales[part] = scale(strip * traits.scales_per_strip + part);
            weights.minimums[part] = minimum(strip * traits.scales_per_strip + part);
        }
    }

private:
    static constexpr FormatTraits traits = traits_of(Format);
    // The values that a nibble stands for, raised by the zero point.
    static constexpr std::array<std::uint8_t, 16> iq4_levels{1,   24,  45,  63,  79,  93,  106, 118,
                                                             129, 141, 153, 166, 181, 197, 217, 241};
    static constexpr std::array<std::uint8_t, 16> fp4_levels{12, 13, 14, 15, 16, 18, 20, 24, 12, 11, 10, 9, 8, 6, 4, 0};

    SUREFOOT_INLINE Words codes(std::size_t strip, std::size_t quad) const {
        if constexpr (Format == Q8_0) {
            return word(quad);
        } else if constexpr (Format == Q4_0 || Format == Q4_1) {
            return nibbles(quad % 4, quad / 4);
        } else if constexpr (Format == Q5_0 || Format == Q5_1) {
            return nibbles(1 + quad % 4, quad / 4) | moved(0, quad, 4, 0x10101010U);
        } else if constexpr (Format == Q2_K) {
            return moved(4 + strip / 4 * 8 + quad, strip % 4 * 2, 0, 0x03030303U);
        } else if constexpr (Format == Q3_K) {
            return moved(8 + strip / 4 * 8 + quad, strip % 4 * 2, 0, 0x03030303U) | moved(quad, strip, 2, 0x04040404U);
        } else if constexpr (Format == Q4_K) {
            return nibbles(3 + strip / 2 * 8 + quad, strip % 2);
        } else if constexpr (Format == Q5_K) {
            return nibbles(11 + strip / 2 * 8 + quad, strip % 2) | moved(3 + quad, strip, 4, 0x10101010U);
        } else if constexpr (Format == Q6_K) {
            return nibbles(strip / 4 * 16 + strip % 2 * 8 + quad, strip / 2 % 2) |
                   moved(32 + strip / 4 * 8 + quad, strip % 4 * 2, 4, 0x30303030U);
        } else if constexpr (Format == IQ4_XS) {
            return Isa::look_up(iq4_levels, nibbles(1 + 4 * strip + quad % 4, quad / 4));
        } else {
            static_assert(Format == IQ4_NL || Format == MXFP4);
            return Isa::look_up(Format == MXFP4 ? fp4_levels : iq4_levels, nibbles(quad % 4, quad / 4));
        }
    }

    // `index` counts the scales of the block.
    SUREFOOT_INLINE Floats scale(std::size_t index) const {
        const std::size_t bit = index % 4 * 8;
        if constexpr (Format == Q2_K) {
            return half(0) * to_floats<Isa>(moved(index / 4, bit, 0, 0x0FU));
        } else if constexpr (Format == Q3_K) {
            const Words low = moved(24 + index / 4 % 2, bit + index / 8 * 4, 0, 0x0FU);
            return half(0) * to_floats<Isa>((low | moved(26, bit + index / 4 * 2, 4, 0x30U)) - 32U);
        } else if constexpr (Format == Q4_K || Format == Q5_K) {
            return half(0) * six_bits(index, 0);
        } else if constexpr (Format == Q6_K) {
            const Words top = word(48 + index / 4) << static_cast<std::uint32_t>(24 - bit);
            return half(0) * to_floats<Isa>(as<typename Isa::Ints>(top) >> 24);
        } else if constexpr (Format == IQ4_XS) {
            // The second field is no float: it has the top two bits of each scale.
            const Words high = as<Words>(Isa::from_bfloats(field(1))) >> static_cast<std::uint32_t>(12 + 2 * index);
            return half(0) * to_floats<Isa>((moved(0, 4 * index, 0, 0x0FU) | (high & 0x30U)) - 32U);
        } else if constexpr (Format == MXFP4) {
            // 2 to the power of the byte less 128. The two denormal powers become zero.
            const Words exponent = as<Words>(Isa::from_bytes(field(0))) & 0xFFU;
            return as<Floats>((exponent == 0U ? exponent : exponent - 1U) << 23U);
        } else {
            return half(0);
        }
    }

    SUREFOOT_INLINE Floats minimum(std::size_t index) const {
        if constexpr (Format == Q2_K) return half(1) * to_floats<Isa>(moved(index / 4, index % 4 * 8 + 4, 0, 0x0FU));
        if constexpr (Format == Q4_K || Format == Q5_K) return half(1) * six_bits(index, 1);
        if constexpr (Format == Q4_1 || Format == Q5_1) return -half(1);
        return Floats{};
    }

    SUREFOOT_INLINE const std::byte* field(std::size_t index) const {
        return fields_ + traits.field_bytes * panel_rows * index;
    }
    SUREFOOT_INLINE Floats half(std::size_t index) const { return Isa::from_halves(field(index)); }
    SUREFOOT_INLINE Words word(std::size_t index) const { return load<Words>(words_ + 4 * panel_rows * index); }

    // A word, shifted so that bit `from` lands on bit `to`, under a mask.
    SUREFOOT_INLINE Words moved(std::size_t index, std::size_t from, std::size_t to, std::uint32_t mask) const {
        const Words bits = word(index);
        return (from < to ? bits << static_cast<std::uint32_t>(to - from)
                          : bits >> static_cast<std::uint32_t>(from - to)) &
               mask;
    }

    SUREFOOT_INLINE Words nibbles(std::size_t index, std::size_t upper) const {
        if constexpr (requires { &Isa::high_nibbles; }) {
            if (upper != 0) return Isa::high_nibbles(word(index));
        }
        return moved(index, 4 * upper, 0, 0x0F0F0F0FU);
    }

    // A K-quant's scale (kind 0) or minimum (kind 1). Word `kind` has those of the first four strips, and the top
    // two bits of the others, whose nibbles are in word 2.
    SUREFOOT_INLINE Floats six_bits(std::size_t strip, std::size_t kind) const {
        const std::size_t bit = strip % 4 * 8;
        if (strip < 4) return to_floats<Isa>(moved(kind, bit, 0, 0x3FU));
        return to_floats<Isa>(moved(2, bit + 4 * kind, 0, 0x0FU) | moved(kind, bit + 6, 4, 0x30U));
    }

    const std::byte* fields_;
    const std::byte* words_;
};

}  // namespace surefoot::kernels::simd
