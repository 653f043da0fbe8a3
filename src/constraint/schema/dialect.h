// Respells a schema as its draft has it, so that the mask and the validator read the same thing.
#pragma once

#include <string_view>

#include "base/json_fwd.h"
#include "constraint/schema/keywords.h"

namespace surefoot::schema {

// Marks an anyOf that stands for `nullable`. Its second branch holds the keywords that were moved there.
inline constexpr const char* nullable_marker = "x-surefoot-nullable";

// Returns the draft: the one that the schema names or, failing that, the newest that reads it.
Draft standardize(Json& schema);

}  // namespace surefoot::schema
