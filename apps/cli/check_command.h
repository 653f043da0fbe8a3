// `surefoot check`: how a schema is enforced, and what it says of instances. It needs no model. Each function returns
// the exit status.
#pragma once

#include <string>
#include <vector>

namespace surefoot::cli {

// Both are file names; "-" is standard input. Returns 1 if an instance is invalid or nothing can satisfy the schema.
int check_schema(const std::string& schema, const std::vector<std::string>& instances);

// A line in: {"id", "schema", "tests": [{"data"}]}. A line out: {"id", "error"?, "mask": [bool], "valid": [bool]}.
// A refused schema is a result like any other. A line that cannot be read makes the status 2.
int check_cases(const std::string& file);

}  // namespace surefoot::cli
