// What the kernel templates ask of an instruction set, and the arithmetic that they build on it.
//
// An instruction set `Isa` is a struct in an unnamed namespace, which keeps every instantiation private to the one
// file that is compiled for it. It has the constants `lanes`, `registers` and `byte_product`; `streams` and
// `prefetch_bytes`, which say in how many places at once its CPUs read memory best, and how far ahead; the compiler's
// vector types `Floats`, `Ints`, `Words` and `Shorts`, all of `lanes` times 32 bits; the functions that its ByteProduct
// names; and these:
//
//   splat(x)                    a float or a word in every lane
//   fma(a, b, c), max(a, b)     fma rounds once
//   from_halves(p)              `lanes` IEEE 16-bit floats; from_half(p) reads one
//   from_bfloats(p)             `lanes` bfloat16 values
//   from_bytes(p)               `lanes` signed bytes, as integers
//   look_up(table, x)           each byte, which is below 16, replaced by the table's
//   high_nibbles(x)             each byte shifted right by four; only where one instruction does that
//   in_order(x)                 x; the compiler cannot regroup a chain of sums across it, and run out of registers
//   sum_group(p), max_group(p)  over lane_group floats, in an order that all instruction sets share
//   store_as_shorts(to, p)      32 signed bytes, widened to 16 bits
//   transpose_keys(...)         8 columns of 16 cells, from rows to columns of 16-bit numbers
//   widen_halves(column, v)     vector v of such a column, from 16-bit floats
//   widen_shorts(column, v)     the same, from signed integers
//   strip_peak(p)               the greatest magnitude among 32 floats and the sums of their pairs; above zero
//   round_strip(p, factor, to)  32 floats, times a factor, to the codes of an ActivationStrip
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>

// The tiles keep arrays of vectors in registers, which works only when their loops are unrolled and their calls
// inlined. Unrolled under a sanitizer, they would take minutes to compile.
#ifdef __SANITIZE_ADDRESS__
#define SUREFOOT_UNROLL _Pragma("GCC unroll 1")
#else
#define SUREFOOT_UNROLL _Pragma("GCC unroll 16")
#endif
#define SUREFOOT_INLINE [[gnu::always_inline]] inline

namespace surefoot::kernels::simd {

// How an instruction set multiplies weights w, which are unsigned bytes, by signed codes c.
enum class ByteProduct : std::uint8_t {
    // multiply_bytes(w, c) sums neighbouring products into 16 bits, and add_pairs(x) neighbours of those into 32.
    Pairs,
    // add_quads(sums, w, c) adds four products to each lane.
    Quads,
    // add_quads<Lane>(sums, w, c) takes the same lane of c for every lane, and reads w as signed.
    SignedQuadsByLane,
    // The same with w unsigned. Besides, add_matrices(sums, w, c) multiplies each half of w by each half of c, and
    // zip_words, unzip_words and zip_halves interleave two vectors into two.
    Matrices,
};

struct StripSums {
    int first_half;  // the sum of the first 16 codes
    int second_half;
};

template <class Value>
SUREFOOT_INLINE Value load(const void* from) {
    Value value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <class Value>
SUREFOOT_INLINE void store(void* to, Value value) {
    std::memcpy(to, &value, sizeof value);
}

template <class To, class From>
SUREFOOT_INLINE To as(From value) {
    return __builtin_bit_cast(To, value);
}

template <class Isa, class Integers>
SUREFOOT_INLINE typename Isa::Floats to_floats(Integers values) {
    return __builtin_convertvector(as<typename Isa::Ints>(values), typename Isa::Floats);
}

// exp(x) for x <= 0, to about one part in ten million. It is exactly 1 at 0, and exactly 0 below -60, which keeps
// denormal numbers out of the sums that follow.
template <class Isa>
SUREFOOT_INLINE typename Isa::Floats exp_of_negative(typename Isa::Floats x) {
    using Floats = typename Isa::Floats;
    // Adding this rounds to an integer n, and leaves n + 127 in the low bits.
    const Floats rounder = Isa::splat(0x1.8p23F + 127);
    const Floats shifted = Isa::fma(x, Isa::splat(1.44269504F), rounder);
    const Floats n = shifted - rounder;
    const Floats rest = Isa::fma(n, Isa::splat(-1.42860677e-6F), Isa::fma(n, Isa::splat(-0.693145752F), x));
    Floats series = Isa::splat(1.0F / 720);
    SUREFOOT_UNROLL
    for (const float coefficient : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F}) {
        series = Isa::fma(series, rest, Isa::splat(coefficient));
    }
    const Floats power = as<Floats>(as<typename Isa::Words>(shifted) << 23);
    return x < -60.0F ? Floats{} : series * power;
}

template <class Isa>
SUREFOOT_INLINE typename Isa::Floats tanh(typename Isa::Floats x) {
    const auto decay = exp_of_negative<Isa>(Isa::max(x, -x) * -2.0F);
    const auto magnitude = (1.0F - decay) / (1.0F + decay);
    return x < 0.0F ? -magnitude : magnitude;
}

}  // namespace surefoot::kernels::simd
