// The control groups that limit this process.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace surefoot {

// The folders of the process's cgroup and of those above it: in version 2, and in the hierarchy of version 1 that has
// this controller, such as "cpu". `root` stands for "/".
std::vector<std::filesystem::path> cgroup_folders(const std::string& controller, const std::filesystem::path& root);

}  // namespace surefoot
