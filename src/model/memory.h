// How much memory this process may use, and how it gives some back.
#pragma once

#include <cstdint>
#include <filesystem>

namespace surefoot {

// In bytes: the machine's memory, or the lowest limit of the process's cgroups if that is less. `root` stands for "/".
std::uint64_t usable_memory(const std::filesystem::path& root = "/");

// What of that it could take now: no more than the system has free or can reclaim, or than its limit on data.
std::uint64_t available_memory(const std::filesystem::path& root = "/");

// The allocator would otherwise keep a freed model's many small blocks, which are its vocabulary.
void return_free_memory();

// For the rest of the process. After large blocks have been freed, glibc keeps up to 64 MiB at the end of each thread's
// heap, where return_free_memory() does not reach.
void keep_heaps_short();

}  // namespace surefoot
