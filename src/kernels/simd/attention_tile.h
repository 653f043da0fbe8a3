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
#include "kernels/simd/prefetcher.h"
#include "kernels/team.h"

namespace surefoot::kernels::simd {

template <class Isa>
class AttentionKernel {
public:
    static void attend(const AttentionTile& tile) {
        const AttentionKernel kernel(tile);
        kernel.score();
        std::size_t row = 0;
        for (std::size_t head = 0; head < tile.cache_heads; ++head) {
            for (std::size_t token = 0; token < tile.span->tokens; ++token) {
                for (std::size_t query = 0; query < tile.group; ++query) kernel.softmax(row++, tile.visible[token]);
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
          rows_(tile.span->tokens * tile.group),
          base_(tile.span->seen.first / segment_positions * segment_positions),
          seen_{tile.span->seen.first - base_, tile.span->seen.last - base_},
          scored_{seen_.first / lane_group * lane_group, padded(seen_.last)} {}

    SUREFOOT_INLINE const std::byte* cell(const CacheView& cache, std::size_t head, std::size_t slot) const {
        return cache.data + head * cache.head_stride + tile_.span->cells[slot] * cache.cell_stride;
    }

    // For the chunk of `span` that starts at slot `first`, in all heads of the tile.
    SUREFOOT_INLINE Prefetcher prefetcher_for(const CacheView& cache, const AttentionSpan& span,
                                              std::size_t first) const {
        const std::size_t last = std::min(first + chunk_cells, (span.seen.last - 1) % segment_positions + 1);
        return {cache.data, cache.cell_stride, (tile_.cache_heads - 1) * cache.head_stride + cache.head_bytes(),
                span.cells.data() + first, last - first};
    }

    // Leaves the keys in the scratch as floats, with a lane for each cell.
    SUREFOOT_INLINE void transpose(std::size_t head, std::size_t first, std::size_t count,
                                   Prefetcher& prefetcher) const {
        const CacheView keys = tile_.keys;
        float* floats = tile_.cells;
        // Cells are often 4 KB apart, where sixteen of them would evict each other from one set of the cache.
        auto* copies = reinterpret_cast<std::byte*>(floats + chunk_cells * keys.width);
        const std::size_t bytes = 2 * keys.width;
        for (std::size_t group = 0; group < count; group += lane_group) {
            for (std::size_t index = 0; index < lane_group; ++index) {
                const std::byte* key = cell(keys, head, first + group + index);
                prefetcher.advance(bytes / 2);
                std::size_t at = 0;
                for (; at + sizeof(Floats) <= bytes; at += sizeof(Floats))
                    store(copies + index * bytes + at, load<Floats>(key + at));
                for (; at < bytes; at += 2 * head_width_unit)
                    std::memcpy(copies + index * bytes + at, key + at, 2 * head_width_unit);
            }
            for (std::size_t column = 0; column < keys.width; column += head_width_unit) {
                prefetcher.advance(lane_group * head_width_unit);
                write_columns(copies + 2 * column, bytes, floats + column * chunk_cells + group,
                              [](auto halves, std::size_t vector) { return Isa::widen_halves(halves, vector); });
            }
        }
    }

    // The same from Q8_0 blocks. Their codes are transposed as 16-bit integers, and scaled afterwards.
    SUREFOOT_INLINE void transpose_blocks(std::size_t head, std::size_t first, std::size_t count,
                                          Prefetcher& prefetcher) const {
        constexpr std::size_t copy_bytes = 2 * cache_block_values;
        for (std::size_t group = 0; group < count; group += lane_group) {
            for (std::size_t block = 0; block < tile_.keys.width / cache_block_values; ++block) {
                std::array<std::uint16_t, lane_group> halves;
                alignas(cache_line) std::array<std::byte, lane_group * copy_bytes> copies;
                for (std::size_t index = 0; index < lane_group; ++index) {
                    const std::byte* key = cell(tile_.keys, head, first + group + index) + block * cache_block_bytes;
                    halves[index] = load<std::uint16_t>(key);
                    Isa::store_as_shorts(&copies[index * copy_bytes], key + 2);
                }
                for (std::size_t column = 0; column < cache_block_values; column += head_width_unit) {
                    prefetcher.advance(lane_group * cache_block_bytes * head_width_unit / cache_block_values);
                    write_columns(&copies[2 * column], copy_bytes,
                                  tile_.cells + (block * cache_block_values + column) * chunk_cells + group,
                                  [&](auto codes, std::size_t vector) {
                                      return to_floats<Isa>(Isa::widen_shorts(codes, vector)) *
                                             Isa::from_halves(&halves[vector * Isa::lanes]);
                                  });
                }
            }
        }
    }

    template <class Widen>
    SUREFOOT_INLINE static void write_columns(const std::byte* keys, std::size_t key_bytes, float* output,
                                              const Widen& widen) {
        Isa::transpose_keys(keys, key_bytes, [&](std::size_t column, auto numbers) {
            SUREFOOT_UNROLL
            for (std::size_t vector = 0; vector < group_vectors; ++vector) {
                store(output + column * chunk_cells + vector * Isa::lanes, widen(numbers, vector));
            }
        });
    }

    void score() const {
        const std::size_t width = tile_.keys.width;
        for (std::size_t first = scored_.first; first < scored_.last; first += chunk_cells) {
            const std::size_t count = std::min(chunk_cells, scored_.last - first);
            Prefetcher prefetcher = first + count < scored_.last
                                        ? prefetcher_for(tile_.keys, *tile_.span, first + count)
                                        : prefetcher_for(tile_.values, *tile_.span, seen_.first);
            for (std::size_t head = 0; head < tile_.cache_heads; ++head) {
                if (tile_.keys.quantized) {
                    transpose_blocks(head, first, count, prefetcher);
                } else {
                    transpose(head, first, count, prefetcher);
                }
                multiply_floats<Isa>({.left = tile_.queries + head * rows_ * width,
                                      .left_stride = width,
                                      .right = tile_.cells,
                                      .right_stride = chunk_cells,
                                      .output = tile_.scores + head * rows_ * segment_positions + first,
                                      .output_stride = segment_positions,
                                      .depth = width,
                                      .width = count,
                                      .resume = false},
                                     rows_);
            }
        }
    }

    // Scales one row of scores, hides what its token cannot see, and returns the greatest.
    SUREFOOT_INLINE float mask(float* scores, PositionRange visible) const {
        const PositionRange scored = scored_;
        const float softcap = tile_.softcap;
        const float scale = softcap != 0 ? tile_.scale / softcap : tile_.scale;
        const auto first = static_cast<std::uint32_t>(std::max(visible.first, base_) - base_);
        const auto last = static_cast<std::uint32_t>(std::min(visible.last - base_, segment_positions));
        static constexpr std::array<std::uint32_t, lane_group> counting{0, 1, 2,  3,  4,  5,  6,  7,
                                                                        8, 9, 10, 11, 12, 13, 14, 15};
        auto slots = load<typename Isa::Words>(counting.data()) + static_cast<std::uint32_t>(scored.first);
        Floats peaks = Isa::splat(minus_infinity);
        for (std::size_t at = scored.first; at < scored.last; at += Isa::lanes) {
            Floats score = load<Floats>(scores + at) * scale;
            if (softcap != 0) score = tanh<Isa>(score) * softcap;
            const auto inside = slots - first < last - first;
            score = inside ? score : Isa::splat(minus_infinity);
            peaks = Isa::max(peaks, score);
            store(scores + at, score);
            slots += static_cast<std::uint32_t>(Isa::lanes);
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

    SUREFOOT_INLINE static void widen_blocks(const std::byte* block, std::size_t width, float* output) {
        for (const float* end = output + width; output != end; block += cache_block_bytes) {
            const Floats scale = Isa::splat(Isa::from_half(block));
            SUREFOOT_UNROLL
            for (std::size_t at = 0; at < cache_block_values; at += Isa::lanes, output += Isa::lanes) {
                store(output, to_floats<Isa>(Isa::from_bytes(block + 2 + at)) * scale);
            }
        }
    }

    void sum_values() const {
        const CacheView values = tile_.values;
        const std::size_t width = padded(values.width);
        const std::size_t partial = partial_floats(values.width);
        for (std::size_t first = seen_.first; first < seen_.last; first += chunk_cells) {
            const std::size_t count = std::min(chunk_cells, seen_.last - first);
            Prefetcher prefetcher;
            if (first + count < seen_.last) {
                prefetcher = prefetcher_for(values, *tile_.span, first + count);
            } else if (const AttentionSpan* next = tile_.next_span) {
                prefetcher = prefetcher_for(tile_.keys, *next, next->seen.first % segment_positions);
            }
            for (std::size_t head = 0; head < tile_.cache_heads; ++head) {
                for (std::size_t index = 0; index < count; ++index) {
                    prefetcher.advance(values.head_bytes());
                    const std::byte* value = cell(values, head, first + index);
                    float* floats = tile_.cells + index * width;
                    values.quantized ? widen_blocks(value, values.width, floats) : widen(value, values.width, floats);
                }
                multiply_floats<Isa>({.left = tile_.scores + head * rows_ * segment_positions + first,
                                      .left_stride = segment_positions,
                                      .right = tile_.cells,
                                      .right_stride = width,
                                      .output = tile_.partials + head * rows_ * partial + partial_sums,
                                      .output_stride = partial,
                                      .depth = count,
                                      .width = width,
                                      .resume = first != seen_.first},
                                     rows_);
            }
        }
    }

    const AttentionTile& tile_;
    std::size_t rows_;      // for each cache head
    std::size_t base_;      // the segment's first position; the ranges below count from it
    PositionRange seen_;    // by any token
    PositionRange scored_;  // the same, widened to whole lane groups
};

}  // namespace surefoot::kernels::simd
