// The one decode step. Plain decoding is a step with an empty draft.
#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <span>
#include <vector>

#include "base/stopwatch.h"
#include "engine/sequence.h"
#include "model/decoder.h"
#include "speculative/speculator.h"

namespace surefoot {

// A sequence that has a slot. The slot holds a prefix of the sequence's tokens, without the last.
struct Lane {
    Sequence& sequence;
    Slot slot = 0;
    LogitsProcessor processor{};
    std::vector<std::size_t> landmarks;  // prompt lengths that deserve a lasting checkpoint, in rising order
    std::unique_ptr<Speculation> speculation;

    Stopwatch clock;
    Timings timings;
    std::exception_ptr failure;  // set by a step; it touches no other lane
};

// Takes every lane forward: through a chunk of its prompt, or by at least one token. Without a speculator it is exactly
// one. Returns false, with no sequence changed, when the cache has no room.
bool step(Decoder& decoder, Speculator* speculator, std::span<Lane* const> lanes);

// Generates one token with that step, after whatever part of the sequence the slot lacks. Throws what made it fail.
Token generate_next_token_with(Decoder& decoder, Slot slot, Sequence& sequence, const LogitsProcessor& processor);

inline Token generate_next_token(Decoder& decoder, Slot slot, Sequence& sequence) {
    return generate_next_token_with(decoder, slot, sequence, NoLogitsProcessor{});
}

}  // namespace surefoot
