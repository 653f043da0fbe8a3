// The kernels for AVX-512 F and BW. See vectors.h for what each operation does.
#include "kernels/simd/instantiate.h"
#include "kernels/simd/x86.h"

namespace surefoot::kernels {
namespace {

using simd::as;
using simd::load;

struct Avx512 : simd::X86<Avx512> {
    static constexpr std::size_t lanes = 16;
    static constexpr std::size_t registers = 32;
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
    static void store_widened(float* to, __m256i halves) { _mm512_storeu_ps(to, _mm512_cvtph_ps(halves)); }
};

}  // namespace

extern constexpr InstructionSet avx512 = simd::instantiate<Avx512>("avx512");

}  // namespace surefoot::kernels
