// The operations of NEON with the dot-product instructions. See vectors.h for what each one does.
#pragma once

#include <arm_neon.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/instruction_set.h"
#include "kernels/simd/vectors.h"

namespace surefoot::kernels::simd {

template <class Isa>
struct Neon {
    static constexpr std::size_t lanes = 4;
    static constexpr std::size_t registers = 32;
    // Not tuned on any Arm CPU.
    static constexpr std::size_t streams = 1;
    static constexpr std::size_t prefetch_bytes = 1536;
    static constexpr ByteProduct byte_product = ByteProduct::SignedQuadsByLane;
    using Floats = float __attribute__((vector_size(16)));
    using Ints = std::int32_t __attribute__((vector_size(16)));
    using Words = std::uint32_t __attribute__((vector_size(16)));
    using Shorts = std::uint16_t __attribute__((vector_size(16)));
    using Column = std::array<Shorts, 2>;

    static Floats splat(float x) { return vdupq_n_f32(x); }
    static Words splat(std::uint32_t x) { return vdupq_n_u32(x); }
    static Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
    // Arm's own maximum differs from x86's on a NaN and on zeros.
    static Floats max(Floats a, Floats b) { return a > b ? a : b; }
    static Floats from_halves(const void* from) { return vcvt_f32_f16(load<float16x4_t>(from)); }
    static float from_half(const void* from) { return load<__fp16>(from); }
    static Floats from_bfloats(const void* from) { return as<Floats>(vshll_n_u16(load<uint16x4_t>(from), 16)); }
    static Ints from_bytes(const void* from) {
        return vmovl_s16(vget_low_s16(vmovl_s8(as<int8x8_t>(vdup_n_u32(load<std::uint32_t>(from))))));
    }
    static Words high_nibbles(Words x) { return as<Words>(vshrq_n_u8(as<uint8x16_t>(x), 4)); }
    static Words look_up(const std::array<std::uint8_t, 16>& table, Words x) {
        return as<Words>(vqtbl1q_u8(load<uint8x16_t>(&table), as<uint8x16_t>(x)));
    }

    template <int Lane>
    static Words add_quads(Words sums, Words weights, Words codes) {
        return as<Words>(vdotq_laneq_s32(as<int32x4_t>(sums), as<int8x16_t>(weights), as<int8x16_t>(codes), Lane));
    }

    template <class Vector>
    static Vector in_order(Vector x) {
        return x;
    }

    // In the order of X86::reduce_group.
    template <class Combine>
    SUREFOOT_INLINE static float reduce_group(const void* group, Combine combine) {
        const auto quarters = load<std::array<Floats, 4>>(group);
        Floats x = combine(combine(quarters[0], quarters[2]), combine(quarters[1], quarters[3]));
        x = combine(x, vextq_f32(x, x, 2));
        return combine(x, vrev64q_f32(x))[0];
    }

    SUREFOOT_INLINE static float sum_group(const void* group) {
        return reduce_group(group, [](Floats a, Floats b) { return a + b; });
    }

    SUREFOOT_INLINE static float max_group(const void* group) {
        return reduce_group(group, [](Floats a, Floats b) { return max(a, b); });
    }

    SUREFOOT_INLINE static void store_as_shorts(std::byte* to, const std::byte* bytes) {
        SUREFOOT_UNROLL
        for (std::size_t at = 0; at < 32; at += 8) store(to + 2 * at, vmovl_s8(load<int8x8_t>(bytes + at)));
    }

    // Calls write(column, numbers) for each column.
    template <class Write>
    SUREFOOT_INLINE static void transpose_keys(const std::byte* keys, std::size_t key_bytes, const Write& write) {
        const std::array<Shorts, 8> first = transpose(keys, key_bytes);
        const std::array<Shorts, 8> second = transpose(keys + 8 * key_bytes, key_bytes);
        SUREFOOT_UNROLL
        for (std::size_t i = 0; i < 8; ++i) write(i, Column{first[i], second[i]});
    }

    static Floats widen_halves(const Column& column, std::size_t vector) {
        const auto halves = as<float16x8_t>(column[vector / 2]);
        return vector % 2 == 0 ? vcvt_f32_f16(vget_low_f16(halves)) : vcvt_high_f32_f16(halves);
    }

    static Ints widen_shorts(const Column& column, std::size_t vector) {
        const auto shorts = as<int16x8_t>(column[vector / 2]);
        return vector % 2 == 0 ? vmovl_s16(vget_low_s16(shorts)) : vmovl_high_s16(shorts);
    }

    SUREFOOT_INLINE static float strip_peak(const float* input) {
        // A NaN wins, and reaches the result through the scale.
        Floats peak = splat(1e-30F);
        SUREFOOT_UNROLL
        for (std::size_t at = 0; at < strip_columns; at += 8) {
            const auto low = load<Floats>(input + at);
            const auto high = load<Floats>(input + at + 4);
            peak = vmaxq_f32(vmaxq_f32(peak, vabsq_f32(vpaddq_f32(low, high))),
                             vmaxq_f32(vabsq_f32(low), vabsq_f32(high)));
        }
        return vmaxvq_f32(peak);
    }

    SUREFOOT_INLINE static StripSums round_strip(const float* input, float factor,
                                                 std::array<std::int8_t, strip_columns>& codes) {
        const auto rounded = [&](std::size_t at) { return vcvtnq_s32_f32(load<Floats>(input + at) * factor); };
        const auto shorts = [&](std::size_t at) { return vqmovn_high_s32(vqmovn_s32(rounded(at)), rounded(at + 4)); };
        const auto half = [&](std::size_t at) -> int {
            const int8x16_t bytes = vqmovn_high_s16(vqmovn_s16(shorts(at)), shorts(at + 8));
            store(&codes[at], bytes);
            return vaddlvq_s8(bytes);
        };
        return {half(0), half(16)};
    }

private:
    // Three rounds of interleaving row i with row i + 4 transpose eight rows.
    SUREFOOT_INLINE static std::array<Shorts, 8> transpose(const std::byte* rows, std::size_t row_bytes) {
        std::array<Shorts, 8> a;
        std::array<Shorts, 8> b;
        SUREFOOT_UNROLL
        for (std::size_t i = 0; i < 8; ++i) a[i] = load<Shorts>(rows + i * row_bytes);
        SUREFOOT_UNROLL
        for (std::size_t round = 0; round < 3; ++round, a = b) {
            SUREFOOT_UNROLL
            for (std::size_t i = 0; i < 4; ++i) {
                b[2 * i] = vzip1q_u16(a[i], a[i + 4]);
                b[2 * i + 1] = vzip2q_u16(a[i], a[i + 4]);
            }
        }
        return a;
    }
};

}  // namespace surefoot::kernels::simd
