// The instruction set that a model runs on.
#include <cstdlib>
#include <string>

#include <fmt/core.h>

#include "base/error.h"
#include "kernels/instruction_set.h"

namespace surefoot::kernels {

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
