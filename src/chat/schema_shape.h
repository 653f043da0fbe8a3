// What a schema says about the order of keys and the type of a value. These are readings for spelling and guessing;
// they never decide what is valid.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/json_fwd.h"

namespace surefoot {

inline constexpr std::size_t most_branches = 32;

// `schema` and the schemas that it stands for through local references, allOf, anyOf and oneOf. Bounded.
std::vector<const Json*> branches_of(const Json& schema, const Json& root);

// Appends the names of properties at every depth, in the order in which an instance would have them. Bounded.
void collect_keys(const Json& root, std::vector<std::string>& keys);

// The value with each object's keys in their declared order, as a constraint would have written them.
Json in_declared_order(const Json& value, const Json& root);

}  // namespace surefoot
