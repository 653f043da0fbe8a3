// The kernels for NEON with the dot-product instructions.
#include "kernels/simd/neon.h"

#include "kernels/simd/instantiate.h"

namespace surefoot::kernels {
namespace {

struct Isa : simd::Neon<Isa> {};

}  // namespace

extern constexpr InstructionSet neon = simd::instantiate<Isa>("neon");

}  // namespace surefoot::kernels
