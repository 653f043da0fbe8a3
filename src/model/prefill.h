// Brings a slot up to a run of tokens, a chunk at a time. The step puts such chunks into its shared batch; a caller
// that has the decoder to itself uses prefill_slot().
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "model/decoder.h"

namespace surefoot {

// Tokens in one chunk. The small size is for when somebody waits for the pass to end.
inline constexpr std::size_t prefill_chunk = 256;
inline constexpr std::size_t small_prefill_chunk = 64;

// Cuts the slot back to a prefix of `tokens` without the last, whose logits are still to be computed.
void rewind_slot(Decoder& decoder, Slot slot, TokenSpan tokens);

// Adds to the batch at most `count` of the tokens that the slot lacks. The slot holds a prefix of `tokens`.
void add_chunk(std::vector<Decoder::Input>& batch, const Decoder& decoder, Slot slot, TokenSpan tokens,
               std::size_t count);

struct PrefillOptions {
    std::size_t chunk = prefill_chunk;
    bool wants_logits = false;  // after the last token
    // Told of each pass. If it returns false, the remaining tokens wait for another call. It may be empty.
    std::function<bool(std::size_t tokens, double ms)> after_chunk;
};

struct PrefillResult {
    enum class Status : std::uint8_t { Done, Paused, NoRoom };
    Status status = Status::Done;
    std::span<float> logits;  // once it is done, if they were wanted
};

// Computes the tokens that the slot lacks. The slot holds a prefix of `tokens`.
PrefillResult prefill_slot(Decoder& decoder, Slot slot, TokenSpan tokens, const PrefillOptions& options);

}  // namespace surefoot
