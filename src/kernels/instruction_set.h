// The inner loops that one instruction set provides, and the choice among those sets at run time. Each is the same
// template from simd/ at another vector width, and all of them give the same bits.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

#include "kernels/attention_plan.h"
#include "kernels/weight_format.h"

namespace surefoot::kernels {

// The most tokens for which a strip of weights is unpacked once.
constexpr std::size_t tile_tokens = 32;
// The sums of a few tokens grow side by side, which hides the latency of each.
constexpr std::size_t best_group_tokens = 4;
constexpr std::size_t most_group_tokens = 5;

// One token's activations for one strip. The scale keeps each code within 127 and the sum of each pair of codes
// within 128, so that a pair's products with unsigned bytes cannot saturate 16 bits.
struct ActivationStrip {
    std::array<std::int8_t, strip_columns> codes;
    float scale;
    // For each of the format's scales: minus the sum of the activations under it, times the zero point if any.
    std::array<float, 2> offsets;
};

// Where a tile writes the values of each of its tokens.
struct TileOutput {
    float* data;
    std::size_t width;
    const std::uint32_t* places;

    [[gnu::always_inline]] float* of(std::size_t token) const { return data + places[token] * width; }
};

// Some panels of a packed matrix, times a tile of tokens.
struct ProductTile {
    QuantizedMatrix weights;
    std::size_t first_panel;
    std::size_t last_panel;
    const std::byte* next_weights;       // what to prefetch after these panels, if not those that follow them
    const ActivationStrip* activations;  // by strip, then by token; most_group_tokens more must be readable
    std::size_t tokens;
    TileOutput output;
};

enum class DenseFormat : std::uint8_t { F32, F16, BF16 };

// Unquantized weights, which are read where they lie.
struct DenseMatrix {
    DenseFormat format{};
    std::size_t rows = 0;
    std::size_t columns = 0;
    const std::byte* data = nullptr;

    DenseMatrix expert(std::size_t index) const {
        return {format, rows, columns, data + index * rows * columns * (format == DenseFormat::F32 ? 4 : 2)};
    }
};

struct DenseTile {
    DenseMatrix weights;
    std::size_t first_row;
    std::size_t last_row;
    const float* const* inputs;  // one for each token
    std::size_t tokens;
    TileOutput output;
};

// The width of a key or a value is a multiple of this.
constexpr std::size_t head_width_unit = 8;

// A Q8_0 block of a cache: a 16-bit float, and the signed bytes that it scales.
constexpr std::size_t cache_block_values = 32;
constexpr std::size_t cache_block_bytes = 34;

// The keys or the values of a layer: `width` numbers for each head of each cell.
struct CacheView {
    const std::byte* data;
    std::size_t cell_stride;  // in bytes
    std::size_t head_stride;
    std::size_t width;
    bool quantized = false;  // in Q8_0 blocks; or else 16-bit floats

    [[gnu::always_inline]] std::size_t head_bytes() const {
        return quantized ? width / cache_block_values * cache_block_bytes : 2 * width;
    }
};

// One span, for some neighbouring cache heads. Each of those has a row for each token and query head that uses it.
struct AttentionTile {
    const AttentionSpan* span;
    const AttentionSpan* next_span;  // whose keys to prefetch, or null
    const PositionRange* visible;    // for each token of the span
    std::size_t cache_heads;
    std::size_t group;     // the query heads that share a cache head
    const float* queries;  // row after row
    CacheView keys;        // from the tile's first head on
    CacheView values;
    float scale;
    float softcap;    // zero for none
    float* scores;    // scratch: segment_positions for each row
    float* cells;     // scratch: cell_floats()
    float* partials;  // out: partial_floats(values.width) for each row
};

// Attention pads rows to this many floats, and sums probabilities in this many lanes, at any vector width.
constexpr std::size_t lane_group = 16;
// The keys or values that are converted to floats at a time; they stay in the first-level cache.
constexpr std::size_t chunk_cells = 32;

constexpr std::size_t padded(std::size_t width) { return (width + lane_group - 1) / lane_group * lane_group; }

// A chunk as floats, and a lane group of keys as halves.
constexpr std::size_t cell_floats(std::size_t key_width, std::size_t value_width) {
    return chunk_cells * padded(key_width > value_width ? key_width : value_width) + lane_group * padded(key_width) / 2;
}

// A partial softmax is attention over some positions, before normalization. It is a row of floats that holds:
constexpr std::size_t partial_peak = 0;           // the greatest score,
constexpr std::size_t partial_weight = 1;         // the sum of exp(score - peak),
constexpr std::size_t partial_sums = lane_group;  // and from here on the values, summed with those weights.
constexpr std::size_t partial_floats(std::size_t width) { return partial_sums + padded(width); }

// What to compute from a row x, and for some kinds from a second row y.
struct RowFunction {
    enum class Kind : std::uint8_t {
        Add,
        Multiply,
        MultiplyByFirst,  // x times y's first element
        Scale,            // x * factor
        RmsNorm,          // x / sqrt(mean(x * x) + epsilon)
        // x * sigmoid(factor * x + cubic * x^3) * (y + shift), with x at most `limit` and y within that of zero.
        // SwiGLU, GEGLU and gpt-oss's gate are all of this form.
        Gate,
    };

    Kind kind{};
    float factor = 1;
    float epsilon = 0;
    float cubic = 0;
    float shift = 0;
    float limit = std::numeric_limits<float>::infinity();
};

struct InstructionSet {
    std::string_view name;
    // Quantizes `strips` strips of one token, and writes them `stride` strips apart.
    void (*quantize)(const float* input, std::size_t strips, WeightFormat format, ActivationStrip* output,
                     std::size_t stride);
    void (*multiply)(const ProductTile& tile);
    void (*multiply_dense)(const DenseTile& tile);
    void (*read_row)(const QuantizedMatrix& matrix, std::size_t row, float* output);
    // The output may be one of the inputs.
    void (*compute_row)(const RowFunction& function, const float* x, const float* y, std::size_t width, float* output);
    void (*attend)(const AttentionTile& tile);
    // Extends each of `rows` partial softmaxes in `totals` by the one in `partials`.
    void (*merge)(const float* partials, std::size_t rows, std::size_t width, float* totals);
    // Turns `rows` partial softmaxes into rows of `width` floats.
    void (*normalize)(const float* totals, std::size_t rows, std::size_t width, float* output);
};

// Those that this CPU can run, the fastest first. Empty on a CPU that has no kernels.
std::span<const InstructionSet* const> supported_instruction_sets();

// The fastest, or the one that the environment variable SUREFOOT_ISA names. Null on a CPU that has no kernels.
// Throws Unsupported for a name that this CPU cannot run.
const InstructionSet* chosen_instruction_set();

}  // namespace surefoot::kernels
