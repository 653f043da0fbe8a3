#include "base/os/cgroup.h"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace surefoot::os {
namespace {

bool lists_controller(const std::string& list, const std::string& controller) {
    return ("," + list + ",").find("," + controller + ",") != std::string::npos;
}

// Version 2 has one hierarchy, which names no controller.
std::filesystem::path own_cgroup(const std::filesystem::path& root, const std::string& controller) {
    std::ifstream file(root / "proc/self/cgroup");
    for (std::string id, controllers, path;
         std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
        if (lists_controller(controllers, controller)) return path;
    }
    return "/";
}

// The folders of the process's group and of those above it: in version 2, and in the hierarchy of version 1 that has
// this controller.
std::vector<std::filesystem::path> cgroup_folders(const std::string& controller, const std::filesystem::path& root) {
    std::vector<std::filesystem::path> folders;
    std::ifstream mounts(root / "proc/self/mountinfo");
    for (std::string line; std::getline(mounts, line);) {
        // ID PARENT DEVICE MOUNTED_CGROUP MOUNT_POINT ... - TYPE SOURCE OPTIONS
        std::string other;
        std::string mounted;
        std::string mount_point;
        std::string type;
        std::string options;
        std::istringstream(line) >> other >> other >> other >> mounted >> mount_point;
        std::istringstream(line.substr(std::min(line.find(" - "), line.size()))) >> other >> type >> other >> options;
        if (type != "cgroup2" && (type != "cgroup" || !lists_controller(options, controller))) continue;

        folders.push_back(root / std::filesystem::path(mount_point).relative_path());
        const std::filesystem::path own = own_cgroup(root, type == "cgroup2" ? "" : controller);
        for (const std::filesystem::path& name : own.lexically_relative(mounted)) {
            if (name == "..") break;
            folders.push_back(folders.back() / name);
        }
    }
    return folders;
}

std::optional<double> quota_in(const std::filesystem::path& folder) {
    double quota = 0;
    double period = 0;
    if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
        std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
        std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

}  // namespace

std::optional<double> cgroup_cpu_quota(const std::filesystem::path& root) {
    std::optional<double> lowest;
    for (const std::filesystem::path& folder : cgroup_folders("cpu", root)) {
        if (const auto quota = quota_in(folder)) lowest = std::min(lowest.value_or(*quota), *quota);
    }
    return lowest;
}

std::optional<std::uint64_t> cgroup_memory_limit(const std::filesystem::path& root) {
    std::optional<std::uint64_t> lowest;
    for (const std::filesystem::path& folder : cgroup_folders("memory", root)) {
        for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
            if (std::uint64_t limit = 0; std::ifstream(folder / file) >> limit)
                lowest = std::min(lowest.value_or(limit), limit);
        }
    }
    return lowest;
}

}  // namespace surefoot::os
