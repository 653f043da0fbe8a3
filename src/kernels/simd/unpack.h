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
    typename Isa::Floats minimum;
};

// One block of a panel, for the rows from `first_row` on.
template <class Isa, WeightFormat Format>
class PackedBlock {
public:
    using Words = typename Isa::Words;
    using Floats = typename Isa::Floats;
    using enum WeightFormat;

    SUREFOOT_INLINE PackedBlock(const std::byte* block, std::size_t first_row)
        : halves_(block + 2 * first_row), words_(block + 2 * panel_rows * traits_of(Format).halves + 4 * first_row) {}

    SUREFOOT_INLINE WeightStrip<Isa> unpack(std::size_t strip) const {
        WeightStrip<Isa> weights{};
        SUREFOOT_UNROLL
        for (std::size_t quad = 0; quad < strip_quads; ++quad) weights.quads[quad] = codes(strip, quad);
        if constexpr (Format == Q6_K) {
            weights.scales = {half(0) * signed_byte(48, 2 * strip), half(0) * signed_byte(48, 2 * strip + 1)};
        } else if constexpr (Format == Q4_K || Format == Q5_K) {
            weights.scales[0] = half(0) * six_bits(strip, 0);
            weights.minimum = half(1) * six_bits(strip, 1);
        } else {
            weights.scales[0] = half(0);
            if constexpr (Format == Q4_1 || Format == Q5_1) weights.minimum = -half(1);
        }
        return weights;
    }

private:
    SUREFOOT_INLINE Words codes(std::size_t strip, std::size_t quad) const {
        if constexpr (Format == Q8_0) {
            return word(quad);
        } else if constexpr (Format == Q4_0 || Format == Q4_1) {
            return nibbles(quad % 4, quad / 4);
        } else if constexpr (Format == Q5_0 || Format == Q5_1) {
            return nibbles(1 + quad % 4, quad / 4) | high_bits(0, quad, 0x10101010U);
        } else if constexpr (Format == Q4_K) {
            return nibbles(3 + strip / 2 * 8 + quad, strip % 2);
        } else if constexpr (Format == Q5_K) {
            return nibbles(11 + strip / 2 * 8 + quad, strip % 2) | high_bits(3 + quad, strip, 0x10101010U);
        } else {
            static_assert(Format == Q6_K);
            return nibbles(strip / 4 * 16 + strip % 2 * 8 + quad, strip / 2 % 2) |
                   high_bits(32 + strip / 4 * 8 + quad, strip % 4 * 2, 0x30303030U);
        }
    }

    SUREFOOT_INLINE Floats half(std::size_t index) const { return Isa::from_halves(halves_ + 2 * panel_rows * index); }
    SUREFOOT_INLINE Words word(std::size_t index) const { return load<Words>(words_ + 4 * panel_rows * index); }
    SUREFOOT_INLINE Words shifted(std::size_t index, std::size_t bits) const {
        return word(index) >> static_cast<std::uint32_t>(bits);
    }
    SUREFOOT_INLINE Words nibbles(std::size_t index, std::size_t upper) const {
        return shifted(index, 4 * upper) & 0x0F0F0F0FU;
    }

    // The bits of each byte from `bit` on, moved to just above a nibble.
    SUREFOOT_INLINE Words high_bits(std::size_t index, std::size_t bit, std::uint32_t mask) const {
        return (bit < 4 ? word(index) << static_cast<std::uint32_t>(4 - bit) : shifted(index, bit - 4)) & mask;
    }

    SUREFOOT_INLINE Floats signed_byte(std::size_t first_word, std::size_t index) const {
        const Words top = word(first_word + index / 4) << static_cast<std::uint32_t>(24 - index % 4 * 8);
        return to_floats<Isa>(as<typename Isa::Ints>(top) >> 24);
    }

    // A K-quant's scale (field 0) or minimum (field 1). Word `field` has those of the first four strips, and the top
    // two bits of the others, whose nibbles are in word 2.
    SUREFOOT_INLINE Floats six_bits(std::size_t strip, std::size_t field) const {
        const std::size_t bit = strip % 4 * 8;
        if (strip < 4) return to_floats<Isa>(shifted(field, bit) & 0x3FU);
        return to_floats<Isa>((shifted(2, bit + 4 * field) & 0x0FU) | (shifted(field, bit + 2) & 0x30U));
    }

    const std::byte* halves_;
    const std::byte* words_;
};

}  // namespace surefoot::kernels::simd
