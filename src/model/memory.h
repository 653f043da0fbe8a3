// How much memory this process may use.
#pragma once

#include <cstdint>

namespace surefoot {

// In bytes: the machine's memory, or the lowest limit of the process's cgroups if that is less.
std::uint64_t usable_memory();

// What of that it could take now: no more than the system has free or can reclaim, or than its limit on data.
std::uint64_t available_memory();

}  // namespace surefoot
