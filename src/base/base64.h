// Base64 of RFC 4648.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace surefoot {

std::string to_base64(std::string_view bytes);
// Padding is optional, and white space is passed over. Nothing for any other text.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace surefoot
