#include "model/memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/os/os.h"

namespace surefoot {

std::uint64_t usable_memory() {
    const std::uint64_t physical =
        static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
    return std::min(physical, os::memory_limit().value_or(physical));
}

std::uint64_t available_memory() {
    std::uint64_t lowest = usable_memory();
    if (rlimit data{}; getrlimit(RLIMIT_DATA, &data) == 0) lowest = std::min<std::uint64_t>(lowest, data.rlim_cur);
    return std::min(lowest, os::reclaimable_memory().value_or(lowest));
}

}  // namespace surefoot
