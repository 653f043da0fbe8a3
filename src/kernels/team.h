// The threads that run one operation together, as one of them sees it. Every thread of a team makes the same calls.
// No result depends on which thread does which part.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>

namespace surefoot::kernels {

constexpr std::size_t cache_line = 64;

constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) { return (value + divisor - 1) / divisor; }
constexpr std::size_t round_up(std::size_t value, std::size_t unit) { return divide_up(value, unit) * unit; }

// Shared by the threads of a team. It is zero between uses.
struct alignas(cache_line) TicketCounter {
    std::atomic<std::size_t> next = 0;
};

struct Team {
    std::size_t index = 0;
    std::size_t size = 1;
    TicketCounter* tickets = nullptr;
    void (*barrier)(void* pool) = nullptr;
    void* pool = nullptr;

    void wait() const {
        if (size > 1) barrier(pool);
    }

    // Calls work(item) for each item below `count`, on whichever thread is free. The team must wait() before it
    // deals or shares again.
    template <class Work>
    void deal(std::size_t count, const Work& work) const {
        if (size == 1) {
            for (std::size_t item = 0; item < count; ++item) work(item);
            return;
        }
        std::size_t ticket = 0;
        while ((ticket = tickets->next.fetch_add(1, std::memory_order_relaxed)) < count) work(ticket);
        // Each thread draws one blank, so whoever draws the last can reset the counter without a barrier.
        if (ticket == count + size - 1) tickets->next.store(0, std::memory_order_relaxed);
    }

    // Calls work(first, last) on ranges that cover `count` equal items. Each thread gets one long range, which suits
    // the prefetcher, and the last quarter is dealt, which makes up for a slow or interrupted core.
    template <class Work>
    void share(std::size_t count, const Work& work) const {
        const std::size_t own = size == 1 ? count : count * 3 / 4 / size;
        work(index * own, (index + 1) * own);
        const std::size_t rest = own * size;
        const std::size_t piece = std::max<std::size_t>(1, (count - rest) / (4 * size));
        deal(divide_up(count - rest, piece),
             [&](std::size_t item) { work(rest + item * piece, std::min(count, rest + (item + 1) * piece)); });
    }
};

}  // namespace surefoot::kernels
