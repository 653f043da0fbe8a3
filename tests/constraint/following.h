// Follows a grammar byte by byte, as an engine would: along a given text, or at random.
#pragma once

#include <optional>
#include <random>
#include <string>
#include <string_view>

#include "constraint/matcher.h"
#include "constraint/schema.h"

namespace surefoot::testing {

Matcher start_of(const std::string& lark);
Matcher start_of(const Schema& schema);

// Whether each byte is in its mask, and the whole is complete. The matcher ends where it began.
bool mask_allows(Matcher& matcher, std::string_view text);

// A complete text, or nothing if the walk grows too long. Throws at a dead end.
std::optional<std::string> random_text(Matcher matcher, std::mt19937& random);

}  // namespace surefoot::testing
