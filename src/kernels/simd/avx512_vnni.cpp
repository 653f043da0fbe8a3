// The kernels for AVX-512 with VNNI, which multiplies and adds bytes in one instruction.
#include "kernels/simd/avx512.h"
#include "kernels/simd/instantiate.h"

namespace surefoot::kernels {
namespace {

using simd::as;

struct Isa : simd::Avx512<Isa> {
    static constexpr simd::ByteProduct byte_product = simd::ByteProduct::Quads;

    static Words add_quads(Words sums, Words u, Words s) {
        return as<Words>(_mm512_dpbusd_epi32(as<__m512i>(sums), as<__m512i>(u), as<__m512i>(s)));
    }
};

}  // namespace

extern constexpr InstructionSet avx512_vnni = simd::instantiate<Isa>("avx512_vnni");

}  // namespace surefoot::kernels
