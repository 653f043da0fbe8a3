// The products of an unpacked strip of weights with the codes of some tokens, in whichever way the instruction set
// multiplies bytes. They are integers and exact, so every way gives the same.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/instruction_set.h"
#include "kernels/simd/unpack.h"

namespace surefoot::kernels::simd {

// Where bytes must be signed, codes that fill a byte are lowered by 128. Such a format has one scale, so quantize()
// puts into the place of the second offset what that takes from a product: 128 times the token's codes, as an integer.
template <class Isa>
constexpr bool lowers_weights(WeightFormat format) {
    return Isa::byte_product == ByteProduct::SignedQuadsByLane && traits_of(format).wide();
}

// For groups of `Group` tokens, and `Vectors` strips side by side.
template <class Isa, WeightFormat Format, std::size_t Group, std::size_t Vectors>
class StripDots {
    using Words = typename Isa::Words;
    using enum ByteProduct;

    static constexpr FormatTraits traits = traits_of(Format);
    static constexpr std::size_t scale_quads = strip_quads / traits.scales_per_strip;
    static constexpr bool broadcasts = Isa::byte_product == Pairs || Isa::byte_product == Quads;
    static constexpr bool in_pairs = Isa::byte_product == Matrices && Group % 2 == 0;
    // Sums under one scale that fit 16 bits are widened once, at the end.
    static constexpr bool narrow = Isa::byte_product == Pairs && !traits.wide();

public:
    // The tokens that are taken at once. Broadcasts hide their latency side by side; the other ways have no registers
    // to spare for that.
    static constexpr std::size_t tokens = broadcasts ? Group : in_pairs ? 2 : 1;
    using Strips = std::array<WeightStrip<Isa>, Vectors>;
    // Signed numbers in unsigned types, so that the meaningless codes of a NaN may wrap.
    using Dots = std::array<std::array<Words, Vectors>, tokens>;

    // Puts the codes of a strip into the form that of() reads.
    SUREFOOT_INLINE static void arrange(WeightStrip<Isa>& strip) {
        SUREFOOT_UNROLL
        for (std::size_t quad = 0; quad < strip_quads; quad += 2) {
            Words& first = strip.quads[quad];
            Words& second = strip.quads[quad + 1];
            if constexpr (lowers_weights<Isa>(Format)) {
                first ^= 0x80808080U;
                second ^= 0x80808080U;
            } else if constexpr (in_pairs) {
                // Eight columns of the first two rows, and the same of the other two.
                const auto rows = Isa::zip_words(first, second);
                first = rows[0];
                second = rows[1];
            }
        }
    }

    // Over the columns under one of the strip's scales. Pass each through widened().
    SUREFOOT_INLINE static Dots of(const Strips& weights, std::size_t part, const ActivationStrip* activations) {
        if constexpr (broadcasts) {
            return by_broadcast(weights, part * scale_quads, activations);
        } else if constexpr (in_pairs) {
            return by_matrices(weights, part * scale_quads, activations);
        } else {
            return by_lane(weights, part * scale_quads, *activations);
        }
    }

    SUREFOOT_INLINE static Words widened(Words dot) {
        if constexpr (narrow) return Isa::add_pairs(as<typename Isa::Shorts>(dot));
        return dot;
    }

private:
    SUREFOOT_INLINE static Words add_products(Words sums, Words weights, Words codes) {
        if constexpr (Isa::byte_product == Quads) {
            return Isa::add_quads(sums, weights, codes);
        } else if constexpr (narrow) {
            return as<Words>(as<typename Isa::Shorts>(sums) + Isa::multiply_bytes(weights, codes));
        } else {
            return sums + Isa::add_pairs(Isa::multiply_bytes(weights, codes));
        }
    }

    SUREFOOT_INLINE static Dots by_broadcast(const Strips& weights, std::size_t first,
                                             const ActivationStrip* activations) {
        Dots dots{};
        SUREFOOT_UNROLL
        for (std::size_t quad = first; quad < first + scale_quads; ++quad) {
            SUREFOOT_UNROLL
            for (std::size_t token = 0; token < tokens; ++token) {
                const Words codes = Isa::splat(load<std::uint32_t>(&activations[token].codes[4 * quad]));
                SUREFOOT_UNROLL
                for (std::size_t vector = 0; vector < Vectors; ++vector) {
                    Words& dot = dots[token][vector];
                    dot = Isa::in_order(add_products(dot, weights[vector].quads[quad], codes));
                }
            }
        }
        return dots;
    }

    SUREFOOT_INLINE static Dots by_lane(const Strips& weights, std::size_t first, const ActivationStrip& token) {
        Dots dots{};
        if constexpr (lowers_weights<Isa>(Format)) {
            SUREFOOT_UNROLL
            for (Words& dot : dots[0]) dot = Isa::splat(as<std::uint32_t>(token.offsets[1]));
        }
        SUREFOOT_UNROLL
        for (std::size_t quad = first; quad < first + scale_quads; quad += 4) {
            const auto codes = load<Words>(&token.codes[4 * quad]);
            SUREFOOT_UNROLL
            for (std::size_t vector = 0; vector < Vectors; ++vector) {
                Words& dot = dots[0][vector];
                dot = Isa::template add_quads<0>(dot, weights[vector].quads[quad], codes);
                dot = Isa::template add_quads<1>(dot, weights[vector].quads[quad + 1], codes);
                dot = Isa::template add_quads<2>(dot, weights[vector].quads[quad + 2], codes);
                dot = Isa::template add_quads<3>(dot, weights[vector].quads[quad + 3], codes);
            }
        }
        return dots;
    }

    SUREFOOT_INLINE static Dots by_matrices(const Strips& weights, std::size_t first, const ActivationStrip* pair) {
        Dots squares{};  // for each two rows, the first with both tokens and then the second with both
        SUREFOOT_UNROLL
        for (std::size_t quad = first; quad < first + scale_quads; quad += 4) {
            const auto codes =
                Isa::zip_halves(load<Words>(&pair[0].codes[4 * quad]), load<Words>(&pair[1].codes[4 * quad]));
            SUREFOOT_UNROLL
            for (std::size_t index = 0; index < 4; ++index) {
                SUREFOOT_UNROLL
                for (std::size_t vector = 0; vector < Vectors; ++vector) {
                    Words& square = squares[index % 2][vector];
                    square = Isa::add_matrices(square, weights[vector].quads[quad + index], codes[index / 2]);
                }
            }
        }
        Dots dots;
        SUREFOOT_UNROLL
        for (std::size_t vector = 0; vector < Vectors; ++vector) {
            const auto by_token = Isa::unzip_words(squares[0][vector], squares[1][vector]);
            dots[0][vector] = by_token[0];
            dots[1][vector] = by_token[1];
        }
        return dots;
    }
};

}  // namespace surefoot::kernels::simd
