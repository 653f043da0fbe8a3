// The evidence for each value of a complete answer in JSON.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"
#include "engine/json_rules.h"
#include "engine/update.h"

namespace surefoot {

// One for each value that holds no other, in the answer's order. `ends` has the answer's length after each token.
std::vector<FieldDetail> field_details(std::string_view answer, std::span<const Generated> tokens,
                                       std::span<const std::size_t> ends, const JsonRules& rules);

// {"/city": {"confidence": 0.98, "span": [41, 47]}, ...}
Json json_of(const std::vector<FieldDetail>& details);

}  // namespace surefoot
