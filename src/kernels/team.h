// The threads that run one operation together, as one of them sees it. Every thread of a team makes the same calls.
// No result depends on which thread does which part.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <thread>

namespace surefoot::kernels {

constexpr std::size_t cache_line = 64;

constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) { return (value + divisor - 1) / divisor; }

// The first cache line of a scratch that has one to spare.
inline std::byte* aligned(void* scratch) {
    std::size_t slack = cache_line;
    return static_cast<std::byte*>(std::align(cache_line, 1, scratch, slack));
}

// Cuts items `first` to `last` of a grid that is `width` wide into runs, and calls work(row, first, last) for each.
template <class Work>
void for_each_run(std::size_t first, std::size_t last, std::size_t width, const Work& work) {
    while (first < last) {
        const std::size_t row = first / width;
        const std::size_t end = std::min(last, (row + 1) * width);
        work(row, first - row * width, end - row * width);
        first = end;
    }
}

// Shared by the threads of a team.
struct TeamState {
    alignas(cache_line) std::atomic<std::size_t> next_item = 0;  // zero between uses
    alignas(cache_line) std::atomic<std::size_t> arrivals = 0;   // at the barrier; zero between uses
    std::atomic<std::size_t> departures = 0;
};

struct Team {
    std::size_t index = 0;
    std::size_t size = 1;
    TeamState* state = nullptr;

    // It spins, because the waits are a microsecond or so, and OpenMP's makes a system call every time.
    void barrier() const {
        if (size == 1) return;
        const std::size_t departures = state->departures.load(std::memory_order_relaxed);
        if (state->arrivals.fetch_add(1, std::memory_order_acq_rel) + 1 == size) {
            state->arrivals.store(0, std::memory_order_relaxed);
            state->departures.store(departures + 1, std::memory_order_release);
            return;
        }
        // After a longer wait, the thread that is late probably has no core, and may be waiting for this one.
        const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(50);
        while (state->departures.load(std::memory_order_acquire) == departures) {
            if (std::chrono::steady_clock::now() > patience) std::this_thread::yield();
        }
    }

    // Calls work(item) for each item below `count`, on whichever thread is free. The team must pass a barrier before it
    // starts another loop.
    template <class Work>
    void parallel_for(std::size_t count, const Work& work) const {
        if (size == 1) {
            for (std::size_t item = 0; item < count; ++item) work(item);
            return;
        }
        std::size_t item = 0;
        while ((item = state->next_item.fetch_add(1, std::memory_order_relaxed)) < count) work(item);
        // Each thread overshoots once, so the last to do so can reset the counter without a barrier.
        if (item == count + size - 1) state->next_item.store(0, std::memory_order_relaxed);
    }

    // Calls work(first, last) on ranges that cover `count` equal items. Each thread gets one long range, which suits
    // the prefetcher, and the last quarter goes to whichever is free, in pieces of at least `grain` items, which makes
    // up for a slow core.
    template <class Work>
    void parallel_for_ranges(std::size_t count, std::size_t grain, const Work& work) const {
        const std::size_t own = size == 1 ? count : count * 3 / 4 / size;
        work(index * own, (index + 1) * own);
        const std::size_t rest = own * size;
        const std::size_t piece = std::max(grain, (count - rest) / (4 * size));
        parallel_for(divide_up(count - rest, piece),
                     [&](std::size_t item) { work(rest + item * piece, std::min(count, rest + (item + 1) * piece)); });
    }
};

}  // namespace surefoot::kernels
