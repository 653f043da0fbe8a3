// One spelling for a schema that clients write in many ways.
#pragma once

#include "base/json_fwd.h"

namespace surefoot {

// PHP writes an empty map as [], and Lua an empty list as {}. Where a keyword leaves no doubt, each becomes what was
// meant.
Json with_empty_values_mended(Json schema);

// The same text whatever the order of the keys, for a prompt that the cache must know again. Properties stand in the
// order of `required`, which is a list and so survives any client, and then by name. Nothing else is changed.
Json in_canonical_order(const Json& schema);

}  // namespace surefoot
