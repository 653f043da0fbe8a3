#include "engine/aside.h"

#include <algorithm>
#include <utility>

#include "base/os/os.h"

namespace surefoot {
namespace {

// A thread this much nicer gets a tenth of a core that a compute thread also wants.
constexpr int aside_niceness = 10;
// Real schemas have a mask of several milliseconds now and then.
constexpr double overhead_credit_ms = 20;

}  // namespace

void Aside::start(std::function<void()> work) {
    work_ = std::async(std::launch::async, [work = std::move(work)] {
        os::lower_thread_priority(aside_niceness);
        work();
    });
}

bool Aside::has_ended_by(std::chrono::steady_clock::time_point deadline) const {
    return work_.wait_until(deadline) == std::future_status::ready;
}

void Aside::wait() const {
    if (is_busy()) work_.wait();
}

bool Aside::is_slow(double overhead_ms) const {
    return interrupted_ || overhead_ms - forgiven_ms_ > overhead_credit_ms;
}

void Aside::count_pass(double overhead_ms, double pass_ms, std::size_t sharers) {
    forgiven_ms_ = std::min(overhead_ms, forgiven_ms_ + pass_ms / 2 / static_cast<double>(sharers));
}

}  // namespace surefoot
