// The tools that surefoot brings: files inside a workspace, and a shell. Each is switched on by its name.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "agent/tool.h"

namespace surefoot::agent {

struct BuiltinOptions {
    std::filesystem::path workspace;  // the file tools cannot leave it; the shell only starts there
    std::chrono::seconds shell_timeout{60};
    // If given, the tools work on this copy, which stands in the workspace's place, and the shell is confined to it.
    std::filesystem::path copy;
};

std::vector<std::string> builtin_tool_names();

// Throws InvalidInput for an unknown name, and NotFound for a workspace that is no folder.
Tool builtin_tool(std::string_view name, const BuiltinOptions& options);

// Throws Unsupported, with the reason, unless this system can confine a shell.
void require_confinement();

}  // namespace surefoot::agent
