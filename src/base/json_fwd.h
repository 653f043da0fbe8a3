// Names the JSON type for headers that only pass it by reference.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace surefoot {

using Json = nlohmann::ordered_json;

}  // namespace surefoot
