// The one decode step. Plain decoding is a step with an empty draft.
#pragma once

#include <span>

#include "engine/running_sequence.h"
#include "model/decoder.h"
#include "speculative/speculator.h"

namespace surefoot {

// Takes every sequence through a chunk of its prefill, or picks its next tokens: one at most without a speculator. A
// pick may also make a sequence backtrack. Returns false, with no sequence changed, when the cache has no room.
// A sequence whose work goes on aside sits the step out.
bool step(Decoder& decoder, Speculator* speculator, std::span<RunningSequence* const> sequences);

// Generates one token with that step, after whatever part of the sequence the slot lacks. Throws what made it fail.
Token generate_next_token_with(Decoder& decoder, Slot slot, Sequence& sequence, const LogitsProcessor& processor);

inline Token generate_next_token(Decoder& decoder, Slot slot, Sequence& sequence) {
    return generate_next_token_with(decoder, slot, sequence, NoLogitsProcessor{});
}

}  // namespace surefoot
