#include "model/cores.h"

#ifdef __linux__
#include <sched.h>
#endif

#include <algorithm>
#include <fstream>
#include <mutex>
#include <set>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace surefoot {
namespace {

int physical_cores() {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        std::set<std::string> cores;
        for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
            if (!CPU_ISSET(cpu, &allowed)) continue;
            std::string siblings = std::to_string(cpu);
            std::ifstream("/sys/devices/system/cpu/cpu" + siblings + "/topology/thread_siblings_list") >> siblings;
            cores.insert(siblings);
        }
        return static_cast<int>(cores.size());
    }
#endif
    return static_cast<int>(std::thread::hardware_concurrency());
}

bool lists_cpu(const std::string& controllers) { return contains("," + controllers + ",", ",cpu,"); }

// The process's cgroup in the hierarchy of version 2, or in the one of version 1 that controls the CPU.
std::filesystem::path own_cgroup(const std::filesystem::path& root, bool version_2) {
    std::ifstream file(root / "proc/self/cgroup");
    for (std::string id, controllers, path;
         std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
        if (version_2 ? controllers.empty() : lists_cpu(controllers)) return path;
    }
    return "/";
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

std::optional<double> cpu_quota(const std::filesystem::path& root) {
    std::optional<double> lowest;
    const auto count = [&](const std::filesystem::path& folder) {
        if (const auto quota = quota_in(folder)) lowest = std::min(lowest.value_or(*quota), *quota);
    };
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
        if (type != "cgroup2" && (type != "cgroup" || !lists_cpu(options))) continue;

        std::filesystem::path folder = root / std::filesystem::path(mount_point).relative_path();
        count(folder);
        for (const std::filesystem::path& name : own_cgroup(root, type == "cgroup2").lexically_relative(mounted)) {
            if (name == "..") break;
            count(folder /= name);
        }
    }
    return lowest;
}

int usable_cores() {
    const double cores = physical_cores();
    return std::max(static_cast<int>(std::min(cores, cpu_quota().value_or(cores))), 1);
}

void require_threads(int count) {
    std::mutex gate;
    std::vector<std::jthread> threads;
    const std::scoped_lock closed(gate);  // released before they are joined
    try {
        for (int i = 0; i < count; ++i) threads.emplace_back([&gate] { const std::scoped_lock passed(gate); });
    } catch (...) {
        throw current_error();
    }
}

}  // namespace surefoot
