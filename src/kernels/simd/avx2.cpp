// The kernels for AVX2 with FMA and F16C. See vectors.h for what each operation does.
#include "kernels/simd/instantiate.h"
#include "kernels/simd/x86.h"

namespace surefoot::kernels {
namespace {

using simd::as;
using simd::load;

struct Avx2 : simd::X86<Avx2> {
    static constexpr std::size_t lanes = 8;
    static constexpr std::size_t registers = 16;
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
    static void store_widened(float* to, __m256i halves) {
        _mm256_storeu_ps(to, _mm256_cvtph_ps(_mm256_castsi256_si128(halves)));
        _mm256_storeu_ps(to + lanes, _mm256_cvtph_ps(_mm256_extracti128_si256(halves, 1)));
    }
};

}  // namespace

extern constexpr InstructionSet avx2 = simd::instantiate<Avx2>("avx2");

}  // namespace surefoot::kernels
