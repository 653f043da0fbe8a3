// The last layer's output at the most recently computed tokens, which a prediction head continues from. A state is
// found by the last few tokens that led to it, so slots, branches and rollbacks need no bookkeeping. A mix-up costs a
// guess.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/token.h"

namespace surefoot {

class HiddenStates {
public:
    static constexpr std::size_t key_tokens = 8;

    explicit HiddenStates(std::size_t capacity) : capacity_(capacity) {}

    // `tokens` ends with the one at which the state was computed.
    void record(TokenSpan tokens, std::span<const float> state);
    // Empty if there is none. Valid until the next record().
    std::span<const float> find(TokenSpan tokens) const;

private:
    struct Entry {
        std::vector<float> state;
        std::size_t records = 0;  // its places in `order_`
    };

    std::size_t capacity_;
    std::unordered_map<std::uint64_t, Entry> entries_;
    std::deque<std::uint64_t> order_;  // oldest first
};

}  // namespace surefoot
