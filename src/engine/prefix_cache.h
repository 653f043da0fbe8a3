// Hands out the decoder's slots so that as much as possible of each prompt is computed already. A slot keeps its tokens
// after its request ends, until the room is needed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "model/decoder.h"

namespace surefoot {

class PrefixCache {
public:
    explicit PrefixCache(Decoder& decoder) : decoder_(decoder), entries_(decoder.shape().slots) {}

    struct Match {
        Slot slot = 0;
        std::size_t usable = 0;  // tokens that need no computing; never the last
        std::size_t common = 0;  // the longest prefix in any slot, which may be out of reach without a checkpoint
        AdapterId adapter = 0;
    };
    Match find(TokenSpan tokens, AdapterId adapter) const;

    // A slot that holds the match's tokens. At least one slot is free.
    Slot acquire(const Match& match);
    void release(Slot slot);
    // Empties the free slot that was used longest ago. False when all are empty already.
    bool evict();

private:
    struct Entry {
        bool taken = false;
        std::uint64_t released = 0;
    };

    std::optional<Slot> oldest_free(bool empty) const;

    Decoder& decoder_;
    std::vector<Entry> entries_;
    std::uint64_t releases_ = 0;
};

}  // namespace surefoot
