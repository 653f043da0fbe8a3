#include "kernels/instruction_set.h"

#ifdef SUREFOOT_X86
#include <cpuid.h>
#endif

#include <cstdlib>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "base/error.h"

namespace surefoot::kernels {

#ifdef SUREFOOT_X86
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
#endif

std::span<const InstructionSet* const> supported_instruction_sets() {
    static const std::vector<const InstructionSet*> supported = [] {
        std::vector<const InstructionSet*> sets;
#ifdef SUREFOOT_X86
        // Every CPU with these two has F16C, which not every compiler can ask about.
        if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
            if (__builtin_cpu_supports("avx512bw")) {
                if (__builtin_cpu_supports("avx512vnni")) sets.push_back(&avx512_vnni);
                sets.push_back(&avx512);
            }
            if (has_avx_vnni()) sets.push_back(&avx2_vnni);
            sets.push_back(&avx2);
        }
#endif
        return sets;
    }();
    return supported;
}

const InstructionSet* chosen_instruction_set() {
    const char* variable = std::getenv("SUREFOOT_ISA");
    const std::string_view wanted = variable != nullptr ? variable : "";
    std::string names;
    for (const InstructionSet* set : supported_instruction_sets()) {
        if (wanted.empty() || wanted == set->name) return set;
        names += fmt::format(" or set it to {}", set->name);
    }
    if (wanted.empty()) return nullptr;
    throw Error(ErrorCode::Unsupported,
                fmt::format("SUREFOOT_ISA is '{}', but this CPU has no such kernels; unset it{}", wanted, names));
}

}  // namespace surefoot::kernels
