// Turns an attention mask over cache cells into lists of cells in position order, once for all layers.
//
// Positions are cut into segments at fixed multiples. Attention takes a softmax over each segment and merges the
// segments in order, so a token's result depends neither on where its cells lie nor on the rest of the batch.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace surefoot::kernels {

constexpr std::size_t segment_positions = 128;
// The most tokens that share one reading of the keys and values.
constexpr std::size_t block_tokens = 64;

// From `first` up to, but without, `last`.
struct PositionRange {
    std::size_t first = 0;
    std::size_t last = 0;
};

// One segment, as some consecutive tokens of the batch see it. They may belong to sequences that share a prefix.
struct AttentionSpan {
    std::size_t first_token = 0;
    std::size_t tokens = 0;
    PositionRange seen;  // by any of the tokens; it lies within one segment
    // By position within the segment. Outside `seen` it repeats a cell from inside.
    std::array<std::uint32_t, segment_positions> cells{};
};

// Consecutive tokens and their spans. The spans of any one token are in position order.
struct AttentionBlock {
    std::size_t first_token = 0;
    std::size_t tokens = 0;
    std::size_t first_span = 0;
    std::size_t spans = 0;
};

struct AttentionPlan {
    std::vector<PositionRange> visible;  // for each token
    std::vector<AttentionSpan> spans;
    std::vector<AttentionBlock> blocks;
    // For each span, the sum of `tokens` over the spans before it; then the sum over all.
    std::vector<std::size_t> tokens_before;
};

// For each token, a 16-bit float for each cell: zero where the token may look, and minus infinity elsewhere.
struct AttentionMask {
    static constexpr std::uint16_t hidden = 0xFC00;

    const std::uint16_t* data = nullptr;
    std::size_t tokens = 0;
    std::size_t stride = 0;  // in elements
};

// `positions` has an entry for each cell of the mask, negative for an empty cell. There is no plan when the mask
// holds a bias, or when a token sees anything but one cell at each position of one range.
std::optional<AttentionPlan> plan_attention(const AttentionMask& mask, std::span<const std::int32_t> positions);

}  // namespace surefoot::kernels
