// Reads YAML as the JSON that it stands for, by YAML 1.2's core schema: `no` and `on` are strings.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"

namespace surefoot {

// Throws InvalidInput with the line and column, or TooLarge. `what` names the text in the message.
Json parse_yaml(const std::string& text, std::string_view what);

// The line of the last of these nested keys, in a text that parse_yaml accepts. For a key that came from a merge, it is
// the line of the key around it.
std::size_t yaml_line(const std::string& text, const std::vector<std::string>& keys);

}  // namespace surefoot
