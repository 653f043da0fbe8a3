#include "kernels/instruction_set.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <vector>

#include "base/os/os.h"

namespace surefoot::kernels {

#ifdef __x86_64__
extern const InstructionSet avx2;
extern const InstructionSet avx2_vnni;
extern const InstructionSet avx512;
extern const InstructionSet avx512_vnni;

namespace {

// Not every compiler can ask about this by name.
bool has_avx_vnni() {
    std::array<unsigned, 4> answer{};
    return __get_cpuid_count(7, 1, answer.data(), &answer[1], &answer[2], &answer[3]) != 0 &&
           (answer[0] & bit_AVXVNNI) != 0;
}

}  // namespace
#elif defined(__aarch64__)
extern const InstructionSet neon;
extern const InstructionSet neon_i8mm;
#endif

std::span<const InstructionSet* const> supported_instruction_sets() {
    static const std::vector<const InstructionSet*> supported = [] {
        std::vector<const InstructionSet*> sets;
#ifdef __x86_64__
        // Every CPU with these two has F16C, which not every compiler can ask about.
        if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
            if (__builtin_cpu_supports("avx512bw")) {
                if (__builtin_cpu_supports("avx512vnni")) sets.push_back(&avx512_vnni);
                sets.push_back(&avx512);
            }
            if (has_avx_vnni()) sets.push_back(&avx2_vnni);
            sets.push_back(&avx2);
        }
#elif defined(__aarch64__)
        if (const os::ArmFeatures features = os::arm_features(); features.dot_product) {
            if (features.i8mm) sets.push_back(&neon_i8mm);
            sets.push_back(&neon);
        }
#endif
        return sets;
    }();
    return supported;
}

}  // namespace surefoot::kernels
