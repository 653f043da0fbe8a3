// Limits, read from copies of what Linux shows.
#include "base/os/cgroup.h"

#include <fstream>
#include <map>

#include <gtest/gtest.h>

#include "support/scratch_folder.h"

namespace surefoot::testing {
namespace {

template <class Read>
auto read_among(const std::map<std::string, std::string>& files, Read read) {
    const ScratchFolder root;
    for (const auto& [name, text] : files) {
        std::filesystem::create_directories((root.path() / name).parent_path());
        std::ofstream(root.path() / name) << text << "\n";
    }
    return read(root.path());
}

std::optional<double> quota_among(const std::map<std::string, std::string>& files) {
    return read_among(files, os::cgroup_cpu_quota);
}

TEST(MemoryLimit, IsTheLowestLimitOfTheCgroupsInEitherVersion) {
    std::map<std::string, std::string> files{{"proc/self/mountinfo",
                                              "35 24 0:30 / /two rw - cgroup2 cgroup2 rw\n"
                                              "36 24 0:31 / /one rw - cgroup cgroup rw,memory"},
                                             {"proc/self/cgroup", "4:memory:/job\n0::/slice/unit"},
                                             {"one/memory.limit_in_bytes", "9223372036854771712"},
                                             {"two/slice/unit/memory.max", "max"}};
    EXPECT_EQ(read_among({}, os::cgroup_memory_limit), std::nullopt);
    EXPECT_EQ(read_among(files, os::cgroup_memory_limit), 9223372036854771712U);
    files["two/slice/memory.max"] = "3000000";
    EXPECT_EQ(read_among(files, os::cgroup_memory_limit), 3000000U);
    files["one/job/memory.limit_in_bytes"] = "2000000";
    EXPECT_EQ(read_among(files, os::cgroup_memory_limit), 2000000U);
}

TEST(CpuQuota, IsTheLowestFromTheProcessesOwnCgroupUp) {
    std::map<std::string, std::string> files{
        {"proc/self/mountinfo",
         "24 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
         "35 24 0:30 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate"},
        {"proc/self/cgroup", "0::/system.slice/llm.service"},
        {"sys/fs/cgroup/system.slice/llm.service/cpu.max", "max 100000"},
        {"sys/fs/cgroup/system.slice/other.service/cpu.max", "10000 100000"}};
    EXPECT_EQ(quota_among(files), std::nullopt);
    files["sys/fs/cgroup/cpu.max"] = "800000 100000";
    EXPECT_EQ(quota_among(files), 8);
    files["sys/fs/cgroup/system.slice/llm.service/cpu.max"] = "350000 100000";
    EXPECT_EQ(quota_among(files), 3.5);
    files["sys/fs/cgroup/system.slice/cpu.max"] = "100000 50000";
    EXPECT_EQ(quota_among(files), 2);
}

TEST(CpuQuota, IsFoundInVersionOneWhereAContainerMountsPartOfTheTree) {
    EXPECT_EQ(quota_among({{"proc/self/mountinfo",
                            "40 36 0:35 /docker/ab /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
                            "41 36 0:36 /docker/ab /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct"},
                           {"proc/self/cgroup", "5:cpuset:/docker/ab\n4:cpu,cpuacct:/docker/ab/worker\n0::/"},
                           {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1"},
                           {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"},
                           {"sys/fs/cgroup/cpu,cpuacct/worker/cpu.cfs_quota_us", "300000"},
                           {"sys/fs/cgroup/cpu,cpuacct/worker/cpu.cfs_period_us", "100000"}}),
              3);
}

}  // namespace
}  // namespace surefoot::testing
