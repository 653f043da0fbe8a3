// The command line: its grammar and its help.
#pragma once

namespace surefoot::cli {

// Runs the command that the arguments name, and returns its exit status. Throws Error.
int dispatch(int count, const char* const* arguments);

}  // namespace surefoot::cli
