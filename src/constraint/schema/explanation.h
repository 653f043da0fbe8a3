// What a person should know about a schema: how each keyword is enforced, and what has no effect.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "constraint/schema.h"
#include "constraint/schema/document.h"
#include "constraint/schema/shape.h"

namespace surefoot::schema {

std::vector<Enforcement> enforcement_of(const Document& document, const std::set<Place>& loosened);

std::vector<std::string> warnings_about(const Document& document);

// For a schema that nothing satisfies, a sentence that points at the cause.
std::string find_contradiction(const Document& document);

// For a schema that the validator refused, a sentence on the first reference that leads nowhere. It may be empty.
std::string find_dangling_reference(const Document& document);

}  // namespace surefoot::schema
