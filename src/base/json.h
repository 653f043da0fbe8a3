// JSON that keeps its key order, and the one reader for JSON that users wrote.
#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "base/json_fwd.h"

namespace surefoot {

// Parses in linear time. Throws InvalidInput, with the line and column, for bad syntax or a duplicate key, and
// TooLarge past limits::json_depth. `what` names the text in the message, as in "the request body".
Json parse_json(std::string_view text, std::string_view what);

// One line with no spaces. Invalid UTF-8 becomes U+FFFD.
std::string dump_compact(const Json& value);

// One line with ", " and ": " as separators and non-ASCII unescaped: the spelling that constraints generate.
std::string dump_spaced(const Json& value);

}  // namespace surefoot
