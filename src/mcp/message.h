// Reads what a server sent, which is seldom checked on its side and may be anything.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace surefoot::mcp {

// Null for what is not JSON. Halves of surrogate pairs become U+FFFD, and Python's NaN and Infinity become null.
Json parse_or_null(std::string_view text);

// The JSON-RPC messages in a line, an event or a body: one, those of a batch, or none if the text is noise.
// Invalid UTF-8 becomes U+FFFD.
std::vector<Json> read_messages(std::string_view text);

// Whether text that cannot be read was probably meant as the reply to this request.
bool resembles_reply(std::string_view text, std::int64_t id);

// Null where `object` is no object or lacks the key.
const Json& member(const Json& object, std::string_view key);

// Empty where the member is no string.
std::string text_of(const Json& object, std::string_view key);

}  // namespace surefoot::mcp
