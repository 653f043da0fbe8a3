// Chooses what the disk cache keeps of one request's prompt, and hands that to the writer as the slot comes to hold it.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine/disk/cache.h"
#include "engine/disk/lookup.h"
#include "engine/prompt.h"

namespace surefoot::disk {

class Store {
public:
    // The slot holds a prefix of the prompt, and an earlier prompt in memory had `common` tokens in common with it. The
    // cache and the prompt outlive it.
    Store(Cache& cache, const Prompt& prompt, const StoredPrefix& found, Slot slot, std::size_t common);

    // The lengths at which a step must end, since the model cannot go back to them.
    std::vector<std::size_t> checkpoints() const { return cache_.in_blocks() ? std::vector<std::size_t>() : ends_; }

    // Call it between steps, with the slot that the request has then. It copies less at a time while `others_wait`, and
    // nothing while the writer lags behind.
    void advance(Slot slot, bool others_wait);

private:
    void plan_blocks(std::size_t stored, std::size_t length);
    void plan_checkpoints(const Prompt& prompt, std::size_t held, std::size_t stored, std::size_t shared,
                          bool with_rest);
    std::size_t copy(Slot slot, std::size_t end);

    Cache& cache_;
    TokenSpan tokens_;
    Time used_;
    std::vector<std::size_t> ends_;  // of the segments to store, rising

    // Of the next segment.
    std::size_t next_ = 0;  // in `ends_`
    std::size_t begin_ = 0;
    std::string parent_;
};

}  // namespace surefoot::disk
