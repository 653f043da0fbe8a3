// The parts of a request that revision 2026-07-28 repeats in HTTP headers, for proxies to route by.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"
#include "mcp/transport.h"

namespace surefoot::mcp {

bool is_header_name(std::string_view name);

// The text itself where a header can carry it, and otherwise its Base64 form.
std::string header_value(std::string_view text);

// An argument that a tool's schema marks with `x-mcp-header`.
struct MirroredArgument {
    std::vector<std::string> path;
    std::string name;
};

// Throws InvalidInput for a mark that the specification forbids.
std::vector<MirroredArgument> mirrored_arguments(const Json& input_schema);

Headers headers_of(const std::vector<MirroredArgument>& mirrored, const Json& arguments);

}  // namespace surefoot::mcp
