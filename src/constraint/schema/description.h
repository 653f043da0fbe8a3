// A schema in a few lines for the model to read: names, types, choices, formats and descriptions. Small models follow
// such a list better than they follow JSON Schema.
#pragma once

#include <string>

#include "constraint/schema.h"
#include "constraint/schema/document.h"

namespace surefoot::schema {

// What the answer is, as in "a JSON object with these fields:", with a line for each field. Empty if it would be longer
// than limits::description_bytes, or would say nothing.
std::string description_of(const Document& document, Detail detail);

}  // namespace surefoot::schema
