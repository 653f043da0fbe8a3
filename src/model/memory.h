// How much memory this process may use, and how it gives some back.
#pragma once

#include <cstdint>
#include <filesystem>

namespace surefoot {

// In bytes: the machine's memory, or the lowest limit of the process's cgroups if that is less. `root` stands for "/".
std::uint64_t usable_memory(const std::filesystem::path& root = "/");

// The allocator would otherwise keep a freed model's many small blocks, which are its vocabulary.
void return_free_memory();

}  // namespace surefoot
