// The built-in shell. Unless it is confined, a command can do whatever the user can.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "agent/tool.h"

namespace surefoot::agent {

struct ShellPlace {
    std::filesystem::path folder;
    // If given, the folder appears at this path, and the command can write nowhere else and has no network.
    std::filesystem::path confined_as;
};

// Runs the command in the folder, with no input. Whatever it started is gone when this returns. The result holds the
// start and the end of its output, and is an error unless it exited with status 0.
Result run_shell(const std::string& command, const ShellPlace& place, std::chrono::seconds timeout,
                 const Cancelled& cancelled);

}  // namespace surefoot::agent
