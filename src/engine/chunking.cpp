#include "engine/chunking.h"

#include <algorithm>

#include "model/prefill.h"

namespace surefoot {

std::vector<Chunk> schedule_chunks(const Decoder& decoder, std::span<RunningSequence* const> sequences) {
    std::vector<Chunk> chunks;
    bool any_decoding = false;
    for (RunningSequence* running : sequences) {
        chunks.push_back({running, running->sequence.tokens().size() - decoder.tokens(running->slot).size()});
        any_decoding |= running->timer.is_past_prefill();
    }
    std::ranges::stable_sort(chunks, {}, &Chunk::pending);

    std::size_t prefill_budget = any_decoding && chunks.size() > 1 ? small_prefill_chunk : prefill_chunk;
    std::size_t room = decoder.shape().batch;
    std::size_t spare_rows = decoder.shape().outputs - std::min(decoder.shape().outputs, chunks.size());
    std::size_t unserved = chunks.size();
    for (Chunk& chunk : chunks) {
        const std::size_t share =
            chunk.is_prefill() ? std::max<std::size_t>(prefill_budget / unserved, 1) : chunk.pending;
        --unserved;
        chunk.scheduled = std::min({chunk.pending, share, room - unserved});
        const std::size_t cached = decoder.tokens(chunk.running->slot).size();
        if (const auto checkpoint = chunk.running->checkpoints.next_after(cached))
            chunk.scheduled = std::min(chunk.scheduled, *checkpoint - cached);
        const Sequence& sequence = chunk.running->sequence;
        const Prompt& prompt = sequence.request().prompt;
        if (const PlacedTile* tile = prompt.tile_from(cached))
            chunk.scheduled = std::min(chunk.scheduled, tile->begin - cached);
        if (sequence.unscored() < prompt.size()) {
            // Each sequence has one row of logits to itself.
            const std::size_t unscoring = sequence.unscored() - 1 - cached;
            chunk.scheduled = std::min(chunk.scheduled, unscoring + 1 + spare_rows);
            const std::size_t rows = chunk.scheduled - std::min(chunk.scheduled, unscoring);
            chunk.scored = std::min(rows, prompt.size() - sequence.unscored());
            spare_rows -= std::max<std::size_t>(rows, 1) - 1;
        }
        if (chunk.is_prefill()) prefill_budget -= std::min(prefill_budget, chunk.scheduled);
        room -= chunk.scheduled;
    }
    return chunks;
}

}  // namespace surefoot
