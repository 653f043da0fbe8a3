// What each way of reaching the system must do. Both base_test and posix_test run these.
#include "base/os/os.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>
#include <thread>

#include <gtest/gtest.h>

#include "base/descriptor.h"
#include "base/process.h"
#include "support/scratch_folder.h"

namespace surefoot::os {
namespace {

// Another program's view, which is the kernel's.
bool python_can_lock(const std::string& path, int offset) {
    const std::string code = "import fcntl; fcntl.lockf(open('" + path + "', 'w'), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, " +
                             std::to_string(offset) + ")";
    return std::system(("python3 -c \"" + code + "\" 2>/dev/null").c_str()) == 0;
}

TEST(ByteLock, HasOneHolderInThisProcessOrAnother) {
    const testing::ScratchFolder folder;
    const std::string path = folder.path() / "locks";
    EXPECT_FALSE(is_byte_locked(path, 7));
    auto seven = lock_byte(path, 7);
    ASSERT_TRUE(seven);
    EXPECT_FALSE(lock_byte(path, 7));
    EXPECT_FALSE(lock_byte(folder.path() / "." / "locks", 7));
    EXPECT_TRUE(is_byte_locked(path, 7));
    EXPECT_FALSE(is_byte_locked(path, 8));
    // Neither asking, nor a neighbour that comes and goes, takes the lock away.
    EXPECT_TRUE(lock_byte(path, 8));
    EXPECT_FALSE(python_can_lock(path, 7));
    EXPECT_TRUE(python_can_lock(path, 8));
    seven.reset();
    EXPECT_FALSE(is_byte_locked(path, 7));
    EXPECT_TRUE(python_can_lock(path, 7));
    EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms{0600});
}

TEST(ByteLock, SeesAnotherProcessUntilItIsKilled) {
    const testing::ScratchFolder folder;
    const std::string path = folder.path() / "locks";
    const char* code = "import fcntl, sys; f = open(sys.argv[1], 'w'); fcntl.lockf(f, fcntl.LOCK_EX, 1, 3); input()";
    Process holder({.command = {"python3", "-c", code, path}, .environment = current_environment()});
    for (int waits = 0; waits < 6000 && !is_byte_locked(path, 3); ++waits) usleep(10000);
    EXPECT_FALSE(lock_byte(path, 3));
    EXPECT_TRUE(lock_byte(path, 4));
    holder.stop(std::chrono::milliseconds(0));
    EXPECT_TRUE(lock_byte(path, 3));
}

TEST(ByteLock, FailsWhereNoFileCanBeMade) { EXPECT_THROW(lock_byte("/dev/null/locks", 0), std::system_error); }

TEST(System, ALowerPriorityLeavesOtherThreadsAlone) {
    const int before = getpriority(PRIO_PROCESS, 0);
    std::thread(lower_thread_priority, 5).join();
    EXPECT_EQ(getpriority(PRIO_PROCESS, 0), before);
}

TEST(System, ReleasedPagesOfAFileAreReadAgain) {
    const testing::ScratchFolder folder;
    constexpr std::size_t size = std::size_t{1} << 20;
    folder.write("weights", std::string(size, 'w'));
    const Descriptor file(open((folder.path() / "weights").c_str(), O_RDONLY));
    void* pages = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), 0);
    prefer_huge_pages(pages, size);
    release_pages(pages, size);
    EXPECT_EQ(std::count(static_cast<char*>(pages), static_cast<char*>(pages) + size, 'w'), size);
    munmap(pages, size);
}

TEST(System, TellsAFilesTimeToTheNanosecond) {
    const testing::ScratchFolder folder;
    folder.write("file", "");
    const std::string path = folder.path() / "file";
    const std::array<timespec, 2> times{{{1, 0}, {1234, 5678}}};
    struct stat found{};
    ASSERT_EQ(utimensat(AT_FDCWD, path.c_str(), times.data(), 0) + stat(path.c_str(), &found), 0);
    EXPECT_EQ(modified_at(found).tv_nsec, 5678);
    EXPECT_NE(status_changed_at(found).tv_sec, 1234);
}

TEST(System, DescribesThisMachineAndThisBuild) {
    EXPECT_GT(cores(), 0);
    EXPECT_LE(cores(), std::thread::hardware_concurrency());
    EXPECT_LE(reclaimable_memory().value_or(0) / sysconf(_SC_PAGESIZE), sysconf(_SC_PHYS_PAGES));
    EXPECT_NE(build_identity(), "");
}

}  // namespace
}  // namespace surefoot::os
