// What happens when the process is short of threads or memory.
#include <gtest/gtest.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "model/context.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"
#include "support/tiny_model.h"

namespace surefoot::testing {
namespace {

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
