// Reads a schema as people save it: JSON or YAML, bare or wrapped as an OpenAI `response_format` or function.
#pragma once

#include <string>

#include "base/json_fwd.h"

namespace surefoot {

// Returns the bare schema; "-" is standard input. Throws Error, with the line and column where there is one.
Json read_schema_file(const std::string& path);
// The same for what such a file holds. Errors call it `name`.
Json read_schema_text(const std::string& text, const std::string& name);

}  // namespace surefoot
