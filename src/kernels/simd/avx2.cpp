// The kernels for AVX2 with FMA and F16C.
#include "kernels/simd/avx2.h"

#include "kernels/simd/instantiate.h"

namespace surefoot::kernels {
namespace {

struct Isa : simd::Avx2<Isa> {};

}  // namespace

extern constexpr InstructionSet avx2 = simd::instantiate<Isa>("avx2");

}  // namespace surefoot::kernels
