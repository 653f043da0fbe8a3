// What happens when the process is short of cores, threads or memory.
#include <gtest/gtest.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <thread>

#include "model/context.h"
#include "model/cores.h"
#include "model/memory.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"
#include "support/tiny_model.h"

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
    return read_among(files, cpu_quota);
}

TEST(UsableMemory, IsTheLowestLimitOfTheCgroupsInEitherVersion) {
    std::map<std::string, std::string> files{{"proc/self/mountinfo",
                                              "35 24 0:30 / /two rw - cgroup2 cgroup2 rw\n"
                                              "36 24 0:31 / /one rw - cgroup cgroup rw,memory"},
                                             {"proc/self/cgroup", "4:memory:/job\n0::/slice/unit"},
                                             {"one/memory.limit_in_bytes", "9223372036854771712"},
                                             {"two/slice/unit/memory.max", "max"}};
    EXPECT_EQ(read_among(files, usable_memory), read_among({}, usable_memory));
    files["two/slice/memory.max"] = "3000000";
    EXPECT_EQ(read_among(files, usable_memory), 3000000U);
    files["one/job/memory.limit_in_bytes"] = "2000000";
    EXPECT_EQ(read_among(files, usable_memory), 2000000U);
}

TEST(AvailableMemory, IsNoMoreThanTheSystemCanReclaim) {
    const std::string figures = "MemTotal: 24681164 kB\nMemFree: 1000 kB\nMemAvailable:    3000 kB\nBuffers: 5 kB";
    EXPECT_EQ(read_among({{"proc/meminfo", figures}}, available_memory), 3072000U);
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

// While it lives, a new thread asks for a stack that no address space holds.
class NoThreads {
public:
    NoThreads() {
        pthread_getattr_default_np(&before_);
        pthread_attr_t huge;
        pthread_attr_init(&huge);
        pthread_attr_setstacksize(&huge, std::size_t{1} << 60);
        pthread_setattr_default_np(&huge);
        pthread_attr_destroy(&huge);
    }
    ~NoThreads() {
        pthread_setattr_default_np(&before_);
        pthread_attr_destroy(&before_);
    }

private:
    pthread_attr_t before_{};
};

TEST(Resources, AThreadThatCannotStartIsAnErrorAtLoadAndInAPass) {
    const ScratchFolder folder;
    const auto model = std::make_shared<const Model>(write_tiny_model(folder.path() / "m.gguf"));
    const ContextOptions options{.cells = 64, .threads = 2};
    const std::vector<Decoder::Input> batch{{0, 10, true}};
    // A thread of its own has no team from an earlier test.
    std::thread([&] {
        Context context(model, options);
        {
            const NoThreads refused;
            EXPECT_ERROR(Context(model, options), Internal, "cannot start a thread");
            EXPECT_ERROR(context.forward(batch), Internal, "cannot start a thread");
        }
        EXPECT_TRUE(context.forward(batch));
    }).join();
}

TEST(Resources, MemoryThatRunsOutAtLoadIsNotBlamedOnTheFile) {
    const ScratchFolder folder;
    const std::string path = write_tiny_model(folder.path() / "m.gguf");
    const Model whole(path);
    constexpr std::size_t spare = std::size_t{1} << 29;
    std::filesystem::resize_file(path, std::filesystem::file_size(path) + 2 * spare);  // a hole, which is mapped too

    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    rlimit before{};
    ASSERT_EQ(getrlimit(RLIMIT_AS, &before), 0);
    rlimit low = before;
    low.rlim_cur = std::min<rlim_t>(before.rlim_cur, pages * static_cast<std::size_t>(sysconf(_SC_PAGESIZE)) + spare);
    ASSERT_EQ(setrlimit(RLIMIT_AS, &low), 0);
    EXPECT_ERROR(Model(path, {}), TooLarge, "not enough memory");
    setrlimit(RLIMIT_AS, &before);
}

}  // namespace
}  // namespace surefoot::testing
