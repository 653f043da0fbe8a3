// MCP servers as users describe them: the `mcpServers` JSON that other clients read too. docs/mcp.md lists its keys.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"

namespace surefoot::mcp {

// Has a command or a URL, never both.
struct ServerConfig {
    std::string name;

    std::vector<std::string> command;                // the program and its arguments
    std::map<std::string, std::string> environment;  // added to the few variables that every server inherits
    std::string folder;

    std::string url;
    std::map<std::string, std::string> headers;

    std::chrono::milliseconds timeout{60'000};         // for one request
    std::chrono::milliseconds start_timeout{120'000};  // npx and uvx may have to download the server first
    std::chrono::milliseconds probe_timeout{1'500};    // then a server that has read server/discover is taken for old

    std::optional<std::vector<std::string>> included_tools;  // nothing for all
    std::vector<std::string> excluded_tools;
    bool accept_defaults = false;  // a form that the server puts to the user is answered with its own defaults

    std::vector<std::string> secrets;  // kept out of errors and the log, like the values of headers and variables
};

// Reads the object under `mcpServers`, without the servers that are disabled. Starts nothing. `where` names the
// source in errors, and in the warnings that go to the log.
std::vector<ServerConfig> read_servers(const Json& mcp_servers, const std::string& where);

// Reads a whole file, whose servers stand under `mcpServers` or `servers`.
std::vector<ServerConfig> read_server_file(const std::string& path);

}  // namespace surefoot::mcp
