// The built-in shell. It is no sandbox: a command can do whatever the user can.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "agent/tool.h"

namespace surefoot::agent {

// Runs the command in `folder`, with no input. Whatever it started is gone when this returns. The result holds the
// start and the end of its output, and is an error unless it exited with status 0.
Result run_shell(const std::string& command, const std::filesystem::path& folder, std::chrono::seconds timeout,
                 const Cancelled& cancelled);

}  // namespace surefoot::agent
