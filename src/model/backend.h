// The process-wide state of llama.cpp: start-up, its log, and its failed assertions.
#pragma once

#include <string>

namespace surefoot {

// Safe to call often and from any thread. From then on llama.cpp logs through base/log.h, and an assertion that fails
// on the calling thread throws Error instead of ending the process.
void start_backend();

// The errors that llama.cpp logged on this thread since the last call, as one line.
std::string take_backend_errors();

// The version of llama.cpp, then a line for each device with the instruction sets that it uses.
std::string describe_backend();

}  // namespace surefoot
