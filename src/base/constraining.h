// Which of the fields that nobody read could constrain the answer, and so must not be ignored.
#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "base/json_fwd.h"

namespace surefoot {

// The refusal of an unknown field at `path`, if it is such a field, is spelled nearly like one, or holds one.
std::optional<Error> refusal_if_constraining(const std::string& path, const std::string& name, const Json& value);

}  // namespace surefoot
