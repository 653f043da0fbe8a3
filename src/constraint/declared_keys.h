// The keys that a schema declares, for spelling and guessing. They never decide what is valid.
#pragma once

#include <string>
#include <vector>

#include "base/json_fwd.h"

namespace surefoot {

// Appends the names of properties at every depth, in the order in which an instance would have them. Bounded.
void collect_keys(const Json& root, std::vector<std::string>& keys);

// The value with each object's keys in their declared order, as a constraint would have written them.
Json in_declared_order(const Json& value, const Json& root);

}  // namespace surefoot
