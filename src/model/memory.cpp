#include "model/memory.h"

#include <sys/resource.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <algorithm>
#include <fstream>
#include <string>

#include "model/cgroup.h"

namespace surefoot {

std::uint64_t usable_memory(const std::filesystem::path& root) {
    std::uint64_t lowest =
        static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
    for (const std::filesystem::path& folder : cgroup_folders("memory", root)) {
        for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
            if (std::uint64_t limit = 0; std::ifstream(folder / file) >> limit) lowest = std::min(lowest, limit);
        }
    }
    return lowest;
}

std::uint64_t available_memory(const std::filesystem::path& root) {
    std::uint64_t lowest = usable_memory(root);
    if (rlimit data{}; getrlimit(RLIMIT_DATA, &data) == 0) lowest = std::min<std::uint64_t>(lowest, data.rlim_cur);
    std::ifstream figures(root / "proc/meminfo");
    for (std::string word; figures >> word;) {
        if (std::uint64_t kib = 0; word == "MemAvailable:" && figures >> kib) return std::min(lowest, kib << 10);
    }
    return lowest;
}

void keep_heaps_short() {
#ifdef __GLIBC__
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
    mallopt(M_MMAP_THRESHOLD, 4 << 20);  // the call above stops it from rising by itself
#endif
}

void return_free_memory() {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

}  // namespace surefoot
