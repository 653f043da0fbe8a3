// The kernels for AVX-512 F and BW.
#include "kernels/simd/avx512.h"

#include "kernels/simd/instantiate.h"

namespace surefoot::kernels {
namespace {

struct Isa : simd::Avx512<Isa> {};

}  // namespace

extern constexpr InstructionSet avx512 = simd::instantiate<Isa>("avx512");

}  // namespace surefoot::kernels
