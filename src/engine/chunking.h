// Chunked prefill: shares a step's batch among the running sequences, so that a long prompt stalls nobody.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/running_sequence.h"
#include "model/decoder.h"

namespace surefoot {

struct Chunk {
    // A sequence that lacks no more than this is decoding: they are its last token, forced ones, or a rejected draft's.
    static constexpr std::size_t longest_decode = 16;

    RunningSequence* running = nullptr;
    std::size_t pending = 0;    // tokens of the sequence that its slot lacks
    std::size_t scheduled = 0;  // of them, in this step
    std::size_t scored = 0;     // of those, the ones whose logits score the prompt

    bool is_prefill() const { return pending > longest_decode; }
};

// One chunk for each sequence, by rising `pending`. Decoding sequences are served first, and prompts share the rest.
std::vector<Chunk> schedule_chunks(const Decoder& decoder, std::span<RunningSequence* const> sequences);

}  // namespace surefoot
