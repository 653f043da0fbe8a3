// The operations of AVX2 with FMA and F16C. See vectors.h for what each one does.
#pragma once

#include "kernels/simd/x86.h"

namespace surefoot::kernels::simd {

template <class Isa>
struct Avx2 : X86<Isa> {
    static constexpr std::size_t lanes = 8;
    static constexpr std::size_t registers = 16;
    // The best on Zen 3.
    static constexpr std::size_t streams = 2;
    static constexpr std::size_t prefetch_bytes = 1536;
    using Floats = float __attribute__((vector_size(32)));
    using Ints = std::int32_t __attribute__((vector_size(32)));
    using Words = std::uint32_t __attribute__((vector_size(32)));
    using Shorts = std::uint16_t __attribute__((vector_size(32)));

    static Floats splat(float x) { return _mm256_set1_ps(x); }
    static Words splat(std::uint32_t x) { return Words{} + x; }
    static Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
    static Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
    static Floats from_halves(const void* from) { return _mm256_cvtph_ps(load<__m128i>(from)); }
    static Floats from_bfloats(const void* from) {
        return as<Floats>(_mm256_slli_epi32(_mm256_cvtepu16_epi32(load<__m128i>(from)), 16));
    }
    static Shorts multiply_bytes(Words u, Words s) {
        return as<Shorts>(_mm256_maddubs_epi16(as<__m256i>(u), as<__m256i>(s)));
    }
    static Words add_pairs(Shorts x) { return as<Words>(_mm256_madd_epi16(as<__m256i>(x), _mm256_set1_epi16(1))); }
    static Ints from_bytes(const void* from) { return as<Ints>(_mm256_cvtepi8_epi32(_mm_loadu_si64(from))); }
    static Words look_up(const std::array<std::uint8_t, 16>& table, Words x) {
        return as<Words>(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load<__m128i>(&table)), as<__m256i>(x)));
    }
    static Floats widen_halves(__m256i group, std::size_t vector) { return _mm256_cvtph_ps(part(group, vector)); }
    static Ints widen_shorts(__m256i group, std::size_t vector) {
        return as<Ints>(_mm256_cvtepi16_epi32(part(group, vector)));
    }

private:
    static __m128i part(__m256i group, std::size_t vector) {
        return vector == 0 ? _mm256_castsi256_si128(group) : _mm256_extracti128_si256(group, 1);
    }
};

}  // namespace surefoot::kernels::simd
