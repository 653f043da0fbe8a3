// The kernels for NEON with i8mm, which multiplies unsigned by signed bytes, and small matrices of them.
#include "kernels/simd/instantiate.h"
#include "kernels/simd/neon.h"

namespace surefoot::kernels {
namespace {

using simd::as;

struct Isa : simd::Neon<Isa> {
    static constexpr simd::ByteProduct byte_product = simd::ByteProduct::Matrices;
    using Pair = std::array<Words, 2>;

    template <int Lane>
    static Words add_quads(Words sums, Words weights, Words codes) {
        return as<Words>(vusdotq_laneq_s32(as<int32x4_t>(sums), as<uint8x16_t>(weights), as<int8x16_t>(codes), Lane));
    }

    static Words add_matrices(Words sums, Words weights, Words codes) {
        return as<Words>(vusmmlaq_s32(as<int32x4_t>(sums), as<uint8x16_t>(weights), as<int8x16_t>(codes)));
    }

    static Pair zip_words(Words a, Words b) { return {vzip1q_u32(a, b), vzip2q_u32(a, b)}; }
    static Pair unzip_words(Words a, Words b) { return {vuzp1q_u32(a, b), vuzp2q_u32(a, b)}; }
    static Pair zip_halves(Words a, Words b) {
        return {as<Words>(vzip1q_u64(as<uint64x2_t>(a), as<uint64x2_t>(b))),
                as<Words>(vzip2q_u64(as<uint64x2_t>(a), as<uint64x2_t>(b)))};
    }
};

}  // namespace

extern constexpr InstructionSet neon_i8mm = simd::instantiate<Isa>("neon_i8mm");

}  // namespace surefoot::kernels
