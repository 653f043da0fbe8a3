// Measures a schema in one pass over its JSON, before any work that could grow faster than its text.
#pragma once

#include "base/json_fwd.h"

namespace surefoot::schema {

// Throws TooLarge, and names the limit.
void require_within_limits(const Json& schema);

}  // namespace surefoot::schema
