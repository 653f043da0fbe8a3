// The operations of AVX-512 F and BW. See vectors.h for what each one does.
#pragma once

#include "kernels/simd/x86.h"

namespace surefoot::kernels::simd {

template <class Isa>
struct Avx512 : X86<Isa> {
    static constexpr std::size_t lanes = 16;
    static constexpr std::size_t registers = 32;
    // The best on Zen 5.
    static constexpr std::size_t streams = 1;
    static constexpr std::size_t prefetch_bytes = 4096;
    using Floats = float __attribute__((vector_size(64)));
    using Ints = std::int32_t __attribute__((vector_size(64)));
    using Words = std::uint32_t __attribute__((vector_size(64)));
    using Shorts = std::uint16_t __attribute__((vector_size(64)));

    static Floats splat(float x) { return _mm512_set1_ps(x); }
    static Words splat(std::uint32_t x) { return Words{} + x; }
    static Floats fma(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
    static Floats max(Floats a, Floats b) { return _mm512_max_ps(a, b); }
    static Floats from_halves(const void* from) { return _mm512_cvtph_ps(load<__m256i>(from)); }
    static Floats from_bfloats(const void* from) {
        return as<Floats>(_mm512_slli_epi32(_mm512_cvtepu16_epi32(load<__m256i>(from)), 16));
    }
    static Shorts multiply_bytes(Words u, Words s) {
        return as<Shorts>(_mm512_maddubs_epi16(as<__m512i>(u), as<__m512i>(s)));
    }
    static Words add_pairs(Shorts x) { return as<Words>(_mm512_madd_epi16(as<__m512i>(x), _mm512_set1_epi16(1))); }
    static Ints from_bytes(const void* from) { return as<Ints>(_mm512_cvtepi8_epi32(load<__m128i>(from))); }
    static Words look_up(const std::array<std::uint8_t, 16>& table, Words x) {
        return as<Words>(_mm512_shuffle_epi8(_mm512_broadcast_i32x4(load<__m128i>(&table)), as<__m512i>(x)));
    }
    static Floats widen_halves(__m256i group, std::size_t /*vector*/) { return _mm512_cvtph_ps(group); }
    static Ints widen_shorts(__m256i group, std::size_t /*vector*/) { return as<Ints>(_mm512_cvtepi16_epi32(group)); }
};

}  // namespace surefoot::kernels::simd
