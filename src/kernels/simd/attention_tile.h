// The inner loops of attention over one segment. A position that a token cannot see gets a weight of exactly zero,
// which leaves every sum as it would be without that position.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <limits>

#include "kernels/instruction_set.h"
#include "kernels/simd/float_product.h"
#include "kernels/team.h"

namespace surefoot::kernels::simd {

template <class Isa>
class AttentionKernel {
public:
    static void attend(const AttentionTile& tile) {
        const AttentionKernel kernel(tile);
        kernel.score();
        for (std::size_t token = 0; token < tile.span->tokens; ++token) {
            for (std::size_t head = 0; head < tile.heads; ++head) {
                kernel.softmax(token * tile.heads + head, tile.visible[token]);
            }
        }
        kernel.sum_values();
    }

    static void merge(const float* partial, std::size_t rows, std::size_t width, float* total) {
        const std::size_t size = partial_floats(width);
        for (std::size_t row = 0; row < rows; ++row, partial += size, total += size) {
            const float rise = partial[partial_peak] - total[partial_peak];
            const Floats decay = exp_of_negative<Isa>(Isa::splat(rise > 0 ? -rise : rise));
            const Floats old_share = rise > 0 ? decay : Isa::splat(1.0F);
            const Floats new_share = rise > 0 ? Isa::splat(1.0F) : decay;
            for (std::size_t at = partial_sums; at < size; at += Isa::lanes) {
                store(total + at,
                      Isa::fma(load<Floats>(partial + at), new_share, load<Floats>(total + at) * old_share));
            }
            total[partial_weight] = partial[partial_weight] * new_share[0] + total[partial_weight] * old_share[0];
            if (rise > 0) total[partial_peak] = partial[partial_peak];
        }
    }

    static void normalize(const float* total, std::size_t rows, std::size_t width, float* output) {
        for (std::size_t row = 0; row < rows; ++row, total += partial_floats(width), output += width) {
            const float factor = 1 / total[partial_weight];
            std::size_t at = 0;
            for (; at + Isa::lanes <= width; at += Isa::lanes) {
                store(output + at, load<Floats>(total + partial_sums + at) * factor);
            }
            for (; at < width; ++at) output[at] = total[partial_sums + at] * factor;
        }
    }

private:
    using Floats = typename Isa::Floats;
    static constexpr std::size_t group_vectors = lane_group / Isa::lanes;
    static constexpr float minus_infinity = -std::numeric_limits<float>::infinity();

    explicit AttentionKernel(const AttentionTile& tile)
        : tile_(tile),
          rows_(tile.span->tokens * tile.heads),
          base_(tile.span->seen.first / segment_positions * segment_positions),
          seen_{tile.span->seen.first - base_, tile.span->seen.last - base_},
          scored_{seen_.first / lane_group * lane_group, padded(seen_.last)} {}

    SUREFOOT_INLINE const std::byte* cell(const std::byte* head, std::size_t stride, std::size_t slot) const {
        return head + tile_.span->cells[slot] * stride;
    }

    SUREFOOT_INLINE void prefetch(const std::byte* head, const CacheHead& shape, std::size_t slot) const {
        const std::byte* data = cell(head, shape.stride, slot);
        for (std::size_t at = 0; at < 2 * shape.width; at += cache_line) __builtin_prefetch(data + at, 0, 2);
    }

    void score() const {
        const CacheHead keys = tile_.keys;
        for (std::size_t first = scored_.first; first < scored_.last; first += chunk_cells) {
            const std::size_t count = std::min(chunk_cells, scored_.last - first);
            for (std::size_t group = 0; group < count; group += lane_group) {
                std::array<const std::byte*, lane_group> cells;
                for (std::size_t index = 0; index < lane_group; ++index) {
                    cells[index] = cell(keys.data, keys.stride, first + group + index);
                    prefetch(tile_.values.data, tile_.values, first + group + index);
                }
                for (std::size_t column = 0; column < keys.width; column += 8) {
                    Isa::transpose_keys(cells, column, tile_.cells + column * chunk_cells + group, chunk_cells);
                }
            }
            multiply_floats<Isa>({.left = tile_.queries,
                                  .left_stride = keys.width,
                                  .right = tile_.cells,
                                  .right_stride = chunk_cells,
                                  .output = tile_.scores + first,
                                  .output_stride = segment_positions,
                                  .depth = keys.width,
                                  .width = count,
                                  .resume = false},
                                 rows_);
        }
    }

    // Scales one row of scores, hides what its token cannot see, and returns the greatest.
    SUREFOOT_INLINE float mask(float* scores, PositionRange visible) const {
        const PositionRange scored = scored_;
        const float softcap = tile_.softcap;
        const float scale = softcap != 0 ? tile_.scale / softcap : tile_.scale;
        const auto first = static_cast<std::int32_t>(std::max(visible.first, base_) - base_);
        const auto last = static_cast<std::int32_t>(std::min(visible.last - base_, segment_positions));
        static constexpr std::array<std::int32_t, lane_group> counting{0, 1, 2,  3,  4,  5,  6,  7,
                                                                       8, 9, 10, 11, 12, 13, 14, 15};
        auto slots = load<typename Isa::Ints>(counting.data()) + static_cast<std::int32_t>(scored.first);
        Floats peaks = Isa::splat(minus_infinity);
        for (std::size_t at = scored.first; at < scored.last; at += Isa::lanes) {
            Floats score = load<Floats>(scores + at) * scale;
            if (softcap != 0) score = tanh<Isa>(score) * softcap;
            const auto inside = as<typename Isa::Words>(slots - first) < static_cast<std::uint32_t>(last - first);
            score = inside ? score : Isa::splat(minus_infinity);
            peaks = Isa::max(peaks, score);
            store(scores + at, score);
            slots += static_cast<std::int32_t>(Isa::lanes);
        }
        std::array<Floats, group_vectors> group;
        group.fill(peaks);
        return Isa::max_group(group.data());
    }

    SUREFOOT_INLINE void softmax(std::size_t row, PositionRange visible) const {
        const PositionRange scored = scored_;
        float* scores = tile_.scores + row * segment_positions;
        const float peak = mask(scores, visible);
        std::array<Floats, group_vectors> sums{};
        for (std::size_t at = scored.first; at < scored.last; at += lane_group) {
            SUREFOOT_UNROLL
            for (std::size_t vector = 0; vector < group_vectors; ++vector) {
                float* slot = scores + at + vector * Isa::lanes;
                const Floats weights = exp_of_negative<Isa>(load<Floats>(slot) - peak);
                sums[vector] += weights;
                store(slot, weights);
            }
        }
        float* partial = tile_.partials + row * partial_floats(tile_.values.width);
        partial[partial_peak] = peak;
        partial[partial_weight] = Isa::sum_group(sums.data());
    }

    SUREFOOT_INLINE static void widen(const std::byte* halves, std::size_t width, float* output) {
        std::size_t at = 0;
        for (; at + lane_group <= width; at += lane_group) {
            SUREFOOT_UNROLL
            for (std::size_t lane = 0; lane < lane_group; lane += Isa::lanes) {
                store(output + at + lane, Isa::from_halves(halves + 2 * (at + lane)));
            }
        }
        if (at == width) return;
        std::array<std::uint16_t, lane_group> last{};
        std::memcpy(last.data(), halves + 2 * at, 2 * head_width_unit);
        for (std::size_t lane = 0; lane < lane_group; lane += Isa::lanes) {
            store(output + at + lane, Isa::from_halves(&last[lane]));
        }
    }

    void sum_values() const {
        const CacheHead values = tile_.values;
        const std::size_t width = padded(values.width);
        for (std::size_t first = seen_.first; first < seen_.last; first += chunk_cells) {
            const std::size_t count = std::min(chunk_cells, seen_.last - first);
            for (std::size_t index = 0; index < count; ++index) {
                if (tile_.next_keys != nullptr) prefetch(tile_.next_keys, tile_.keys, first + index);
                widen(cell(values.data, values.stride, first + index), values.width, tile_.cells + index * width);
            }
            multiply_floats<Isa>({.left = tile_.scores + first,
                                  .left_stride = segment_positions,
                                  .right = tile_.cells,
                                  .right_stride = width,
                                  .output = tile_.partials + partial_sums,
                                  .output_stride = partial_floats(values.width),
                                  .depth = count,
                                  .width = width,
                                  .resume = first != seen_.first},
                                 rows_);
        }
    }

    const AttentionTile& tile_;
    std::size_t rows_;
    std::size_t base_;      // the segment's first position; the ranges below count from it
    PositionRange seen_;    // by any token
    PositionRange scored_;  // the same, widened to whole lane groups
};

}  // namespace surefoot::kernels::simd
