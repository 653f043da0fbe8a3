#include "model/openmp.h"

#include <atomic>
#include <cstdint>
#include <utility>

#include "base/os/os.h"
#include "kernels/team.h"
#include "model/cores.h"
#include "model/team_size.h"

#ifdef SUREFOOT_WRAPS_GOMP
extern "C" {
int omp_get_num_threads();
void __real_GOMP_parallel(void (*work)(void*), void* data, unsigned threads, unsigned flags);
}
#endif

namespace surefoot {
namespace {

// OpenMP keeps the threads of the last team of two or more, for each thread that has run a pass.
thread_local int kept_threads = 1;
thread_local int claimed_threads = 1;

// Adds the nanoseconds for which this thread has waited for a core since the last call.
void add_run_delay(void* sum) {
    thread_local std::uint64_t counted = 0;
    if (const std::uint64_t waited = os::thread_run_delay(); waited > counted)
        *static_cast<std::atomic<std::uint64_t>*>(sum) += waited - std::exchange(counted, waited);
}

double team_run_delay_ms() {
    std::atomic<std::uint64_t> sum = 0;
#ifdef SUREFOOT_WRAPS_GOMP
    __real_GOMP_parallel(add_run_delay, &sum, static_cast<unsigned>(claimed_threads), 0);
#else
    add_run_delay(&sum);
#endif
    return static_cast<double>(sum) / 1e6;
}

}  // namespace

void require_team(int threads) {
    if (threads > kept_threads) require_threads(threads - kept_threads);
}

int claim_threads(int limit, bool flexible) {
    int threads = limit;
    if (flexible && limit > 1) {
        thread_local TeamSize size(real_clock(), team_run_delay_ms);
        threads = size.choose(limit);
    }
    require_team(threads);
    if (threads > 1) kept_threads = threads;
    return claimed_threads = threads;
}

}  // namespace surefoot

#ifdef SUREFOOT_WRAPS_GOMP
namespace {

struct Region {
    void (*work)(void*);
    void* data;
    surefoot::kernels::TeamState state;
};

thread_local surefoot::kernels::Team own_team;

}  // namespace

extern "C" void __wrap_GOMP_parallel(void (*work)(void*), void* data, unsigned threads, unsigned flags) {
    Region region{work, data};
    const auto join = [](void* shared) {
        Region& joined = *static_cast<Region*>(shared);
        const auto size = static_cast<std::size_t>(omp_get_num_threads());
        const surefoot::kernels::Team outer = std::exchange(own_team, {.size = size, .state = &joined.state});
        joined.work(joined.data);
        own_team = outer;
    };
    __real_GOMP_parallel(join, &region, threads, flags);
}

extern "C" void __wrap_GOMP_barrier() { own_team.barrier(); }
#endif
