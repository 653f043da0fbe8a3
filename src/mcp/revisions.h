// The revisions of MCP that surefoot speaks, as a client and as a server, and the codes of its JSON-RPC errors.
#pragma once

#include <array>

namespace surefoot::mcp {

// Each request names it, and there is no `initialize`.
inline constexpr const char* modern_revision = "2026-07-28";
inline constexpr std::array<const char*, 4> old_revisions{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};

inline constexpr int parse_error = -32700;
inline constexpr int invalid_request = -32600;
inline constexpr int method_not_found = -32601;
inline constexpr int invalid_params = -32602;
inline constexpr int header_mismatch = -32020;
inline constexpr int unsupported_version = -32022;

}  // namespace surefoot::mcp
