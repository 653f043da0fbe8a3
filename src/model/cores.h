// How many threads this process can keep busy, and whether it can start them.
#pragma once

#include <filesystem>
#include <optional>

namespace surefoot {

// The physical cores that the process may run on, within its CPU quota. At least one. More threads than this are much
// slower, since they all wait for each other several times in each layer.
int usable_cores();

// In cores: the lowest quota on the process's cgroup or on one above it, in version 1 or 2. `root` stands for "/".
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

// Throws Error unless `count` more threads can run at once. OpenMP would end the process instead.
void require_threads(int count);

}  // namespace surefoot
