// The limits that Linux's control groups, in version 1 or 2, set on this process: the lowest on its own group and on
// those above it. `root` stands for "/".
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace surefoot::os {

// In cores.
std::optional<double> cgroup_cpu_quota(const std::filesystem::path& root);

// In bytes.
std::optional<std::uint64_t> cgroup_memory_limit(const std::filesystem::path& root);

}  // namespace surefoot::os
