#include "base/deep_stack.h"

#include <pthread.h>

#include <algorithm>
#include <exception>

#include "base/error.h"
#include "base/os/os.h"

namespace surefoot {
namespace {

constexpr std::size_t bytes_per_level = std::size_t{8} << 10;
// Only the pages that are touched take memory.
constexpr std::size_t least_bytes = std::size_t{8} << 20;
constexpr std::size_t most_bytes = std::size_t{1} << 30;

struct Job {
    const std::function<void()>* work;
    std::exception_ptr failure;
};

void* run(void* argument) {
    Job& job = *static_cast<Job*>(argument);
    try {
        (*job.work)();
    } catch (...) {
        job.failure = std::current_exception();
    }
    return nullptr;
}

}  // namespace

void with_deep_stack(std::size_t levels, const std::function<void()>& work) {
    if (levels <= os::spare_stack_bytes() / bytes_per_level) {
        work();
        return;
    }
    Job job{&work, nullptr};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, std::clamp(levels * bytes_per_level, least_bytes, most_bytes));
    pthread_t thread{};
    const int refused = pthread_create(&thread, &attributes, run, &job);
    pthread_attr_destroy(&attributes);
    if (refused != 0)
        throw Error(ErrorCode::TooLarge, "cannot start a thread with enough memory to compile the constraint");
    pthread_join(thread, nullptr);
    if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace surefoot
