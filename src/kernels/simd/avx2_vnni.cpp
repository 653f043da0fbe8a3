// The kernels for AVX2 with AVX-VNNI, which multiplies and adds bytes in one instruction.
#include "kernels/simd/avx2.h"
#include "kernels/simd/instantiate.h"

namespace surefoot::kernels {
namespace {

using simd::as;

struct Isa : simd::Avx2<Isa> {
    static constexpr simd::ByteProduct byte_product = simd::ByteProduct::Quads;

    static Words add_quads(Words sums, Words u, Words s) {
        return as<Words>(_mm256_dpbusd_avx_epi32(as<__m256i>(sums), as<__m256i>(u), as<__m256i>(s)));
    }
};

}  // namespace

extern constexpr InstructionSet avx2_vnni = simd::instantiate<Isa>("avx2_vnni");

}  // namespace surefoot::kernels
