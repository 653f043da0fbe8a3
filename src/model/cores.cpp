#include "model/cores.h"

#ifdef __linux__
#include <sched.h>
#endif

#include <algorithm>
#include <fstream>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/error.h"
#include "model/cgroup.h"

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
    for (const std::filesystem::path& folder : cgroup_folders("cpu", root)) {
        if (const auto quota = quota_in(folder)) lowest = std::min(lowest.value_or(*quota), *quota);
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
