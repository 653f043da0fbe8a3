// The operations across lanes, which AVX2 and AVX-512 share. See vectors.h for what each one does.
#pragma once

// GCC 12 warns about the deliberately undefined operands inside its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/instruction_set.h"
#include "kernels/simd/vectors.h"

namespace surefoot::kernels::simd {

template <class Isa>
struct X86 {
    // The intrinsics' own types carry attributes that a template argument would lose.
    using Floats8 = float __attribute__((vector_size(32)));
    using Bits256 = long long __attribute__((vector_size(32)));

    static constexpr ByteProduct byte_product = ByteProduct::Pairs;

    template <class Vector>
    SUREFOOT_INLINE static Vector in_order(Vector x) {
        asm("" : "+v"(x));
        return x;
    }

    template <class Combine>
    SUREFOOT_INLINE static float reduce_group(const void* group, Combine combine) {
        const auto halves = load<std::array<Floats8, 2>>(group);
        Floats8 x = combine(halves[0], halves[1]);
        x = combine(x, _mm256_permute2f128_ps(x, x, 1));
        x = combine(x, _mm256_permute_ps(x, 0x4E));
        return combine(x, _mm256_permute_ps(x, 0xB1))[0];
    }

    SUREFOOT_INLINE static float sum_group(const void* group) {
        return reduce_group(group, [](Floats8 a, Floats8 b) { return a + b; });
    }

    SUREFOOT_INLINE static float max_group(const void* group) {
        return reduce_group(group, [](Floats8 a, Floats8 b) -> Floats8 { return _mm256_max_ps(a, b); });
    }

    SUREFOOT_INLINE static float from_half(const void* from) { return _cvtsh_ss(load<std::uint16_t>(from)); }

    SUREFOOT_INLINE static void store_as_shorts(std::byte* to, const std::byte* bytes) {
        store(to, _mm256_cvtepi8_epi16(load<__m128i>(bytes)));
        store(to + 32, _mm256_cvtepi8_epi16(load<__m128i>(bytes + 16)));
    }

    // Calls write(column, numbers) for each column.
    template <class Write>
    SUREFOOT_INLINE static void transpose_keys(const std::byte* keys, std::size_t key_bytes, const Write& write) {
        std::array<Bits256, 8> a;
        std::array<Bits256, 8> b;
        SUREFOOT_UNROLL
        for (std::size_t i = 0; i < 8; ++i) {
            a[i] = _mm256_set_m128i(load<__m128i>(keys + (i + 8) * key_bytes), load<__m128i>(keys + i * key_bytes));
        }
        // Three rounds of interleaving row i with row i + 4 transpose eight rows.
        SUREFOOT_UNROLL
        for (std::size_t round = 0; round < 3; ++round, a = b) {
            SUREFOOT_UNROLL
            for (std::size_t i = 0; i < 4; ++i) {
                b[2 * i] = _mm256_unpacklo_epi16(a[i], a[i + 4]);
                b[2 * i + 1] = _mm256_unpackhi_epi16(a[i], a[i + 4]);
            }
        }
        SUREFOOT_UNROLL
        for (std::size_t i = 0; i < 8; ++i) write(i, a[i]);
    }

    SUREFOOT_INLINE static float strip_peak(const float* input) {
        // Magnitudes are compared as integers, so that a NaN wins and reaches the result through the scale.
        const auto magnitude = [](Floats8 x) -> Bits256 { return as<Bits256>(x) & _mm256_set1_epi32(0x7FFFFFFF); };
        __m256i peak = as<__m256i>(_mm256_set1_ps(1e-30F));
        SUREFOOT_UNROLL
        for (std::size_t i = 0; i < 4; ++i) {
            const auto values = load<Floats8>(input + 8 * i);
            const Floats8 pairs = values + _mm256_permute_ps(values, 0xB1);
            peak = _mm256_max_epi32(peak, _mm256_max_epi32(magnitude(values), magnitude(pairs)));
        }
        __m128i half = _mm_max_epi32(_mm256_castsi256_si128(peak), _mm256_extracti128_si256(peak, 1));
        half = _mm_max_epi32(half, _mm_shuffle_epi32(half, 0x4E));
        return _mm_castsi128_ps(_mm_max_epi32(half, _mm_shuffle_epi32(half, 0xB1)))[0];
    }

    SUREFOOT_INLINE static StripSums round_strip(const float* input, float factor,
                                                 std::array<std::int8_t, strip_columns>& codes) {
        const auto rounded = [&](std::size_t i) -> Bits256 {
            return _mm256_cvtps_epi32(load<Floats8>(input + 8 * i) * factor);
        };
        const __m256i mixed =
            _mm256_packs_epi16(_mm256_packs_epi32(rounded(0), rounded(1)), _mm256_packs_epi32(rounded(2), rounded(3)));
        const __m256i bytes = _mm256_permutevar8x32_epi32(mixed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
        store(codes.data(), bytes);
        // Sums eight bytes at a time, each raised by 128.
        __m256i sums = _mm256_sad_epu8(bytes ^ _mm256_set1_epi8(-128), __m256i{});
        sums += _mm256_shuffle_epi32(sums, 0x4E);
        return {static_cast<int>(sums[0]) - 16 * 128, static_cast<int>(sums[2]) - 16 * 128};
    }
};

}  // namespace surefoot::kernels::simd
