#include "model/cores.h"

#include <algorithm>
#include <mutex>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/os/os.h"

namespace surefoot {

int usable_cores() { return std::max(static_cast<int>(os::cores()), 1); }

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
