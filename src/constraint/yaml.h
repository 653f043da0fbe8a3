// Reads YAML as the JSON that it stands for, by YAML 1.2's core schema: `no` and `on` are strings.
#pragma once

#include <string>
#include <string_view>

#include "base/json_fwd.h"

namespace surefoot {

// Throws InvalidInput with the line and column, or TooLarge. `what` names the text in the message.
Json parse_yaml(const std::string& text, std::string_view what);

}  // namespace surefoot
