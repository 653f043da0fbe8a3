// Expands the ${...} of a server's entry, in the spellings that the common clients use.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/process.h"

namespace surefoot::mcp {

// Replaces ${NAME}, ${env:NAME}, ${NAME:-default}, ${userHome} and ${workspaceFolder}, and adds each variable's value
// to `used`. $${ stands for ${, and anything else stays as it is. Throws InvalidInput for a variable that is not set.
std::string expand_variables(std::string_view text, const Environment& variables, std::vector<std::string>& used);

}  // namespace surefoot::mcp
