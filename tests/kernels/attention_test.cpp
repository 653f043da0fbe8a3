// Attention against plain scalar arithmetic and against itself.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include <ggml.h>

#include "kernel_fixture.h"
#include "kernels/attention.h"

namespace surefoot::kernels {
namespace {

struct AttentionCase {
    std::size_t cache_heads, group, key_width, value_width;
    std::size_t window = 1000;
    float scale = 0.3F;
    float softcap = 0;
    bool sinks = false;
    ggml_type cache = GGML_TYPE_F16;
};

// Two sequences that share their first positions, in a cache whose cells can be shuffled.
class AttentionKernel : public Kernel, public ::testing::WithParamInterface<AttentionCase> {
protected:
    static constexpr std::size_t length = 280;
    static constexpr std::size_t shared = 150;
    static constexpr std::size_t entries = 2 * length;
    static constexpr std::size_t cells = entries + 9;

    struct Query {
        std::size_t sequence, position;
    };

    static std::size_t entry_of(std::size_t sequence, std::size_t position) {
        return position < shared ? position : sequence * length + position;
    }

    static std::vector<Query> run_of(std::size_t sequence, std::size_t first, std::size_t count) {
        std::vector<Query> batch;
        for (std::size_t position = first; position < first + count; ++position) batch.push_back({sequence, position});
        return batch;
    }

    // Random keys or values for all entries, in the cache's type.
    Bytes stored(std::size_t width) {
        const Floats numbers = normal(entries * shape.cache_heads * width);
        Bytes bytes(ggml_row_size(shape.cache, std::ssize(numbers)));
        ggml_get_type_traits(shape.cache)->from_float_ref(numbers.data(), bytes.data(), std::ssize(numbers));
        return bytes;
    }

    Floats decoded(const Bytes& bytes, std::size_t width) const {
        Floats numbers(entries * shape.cache_heads * width);
        ggml_get_type_traits(shape.cache)->to_float(bytes.data(), numbers.data(), std::ssize(numbers));
        return numbers;
    }

    // Cells that hold no entry are NaN, so that reading one shows.
    Bytes lay_out(const Bytes& by_entry) const {
        const std::size_t size = by_entry.size() / entries;
        Bytes cache(cells * size, std::byte{0xFF});
        for (std::size_t entry = 0; entry < entries; ++entry) {
            std::memcpy(&cache[cell_of[entry] * size], &by_entry[entry * size], size);
        }
        return cache;
    }

    std::size_t first_visible(Query query) const { return query.position - std::min(query.position, shape.window - 1); }
    const float* query_of(Query query) const {
        return &queries[entry_of(query.sequence, query.position) * heads * shape.key_width];
    }

    Floats run(const InstructionSet& set, const std::vector<Query>& batch, std::size_t threads) {
        std::iota(cell_of.begin(), cell_of.end(), 0);
        std::ranges::shuffle(cell_of, random);
        std::vector<std::int32_t> positions(cells, -1);
        for (std::size_t entry = 0; entry < entries; ++entry) positions[cell_of[entry]] = std::int32_t(entry % length);
        std::vector<std::uint16_t> mask(batch.size() * cells, ggml_fp32_to_fp16(-INFINITY));
        Floats batch_queries;
        for (std::size_t token = 0; token < batch.size(); ++token) {
            const Query query = batch[token];
            for (std::size_t position = first_visible(query); position <= query.position; ++position) {
                mask[token * cells + cell_of[entry_of(query.sequence, position)]] = 0;
            }
            batch_queries.insert(batch_queries.end(), query_of(query), query_of(query) + heads * shape.key_width);
        }
        const AttentionPlan plan = plan_attention({mask.data(), batch.size(), cells}, positions).value();
        const auto key_cache = lay_out(stored_keys);
        const auto value_cache = lay_out(stored_values);
        const auto view_of = [&](const Bytes& cache, std::size_t width) {
            const std::size_t size = cache.size() / cells;
            return CacheView{cache.data(), size, size / shape.cache_heads, width, shape.cache == GGML_TYPE_Q8_0};
        };
        Floats output(batch.size() * heads * shape.value_width, unwritten);
        const Attention attention{.plan = &plan,
                                  .query_heads = heads,
                                  .cache_heads = shape.cache_heads,
                                  .queries = batch_queries.data(),
                                  .query_token_stride = heads * shape.key_width,
                                  .query_head_stride = shape.key_width,
                                  .keys = view_of(key_cache, shape.key_width),
                                  .values = view_of(value_cache, shape.value_width),
                                  .scale = shape.scale,
                                  .softcap = shape.softcap,
                                  .sinks = shape.sinks ? sinks.data() : nullptr,
                                  .output = output.data()};
        Bytes scratch(scratch_bytes(attention, threads), std::byte{0xFF});
        run_team(threads, [&](const Team& team) { attend(set, attention, scratch.data(), team); });
        return output;
    }

    std::vector<double> reference(Query query, std::size_t head) const {
        const auto row = [&](std::size_t position) {
            return entry_of(query.sequence, position) * shape.cache_heads + head / shape.group;
        };
        std::vector<double> scores;
        for (std::size_t position = first_visible(query); position <= query.position; ++position) {
            const float* key = &keys[row(position) * shape.key_width];
            const double score = shape.scale * std::inner_product(key, key + shape.key_width,
                                                                  query_of(query) + head * shape.key_width, 0.0);
            scores.push_back(shape.softcap != 0 ? shape.softcap * std::tanh(score / shape.softcap) : score);
        }
        const double peak = std::ranges::max(scores);
        double total = shape.sinks ? std::exp(sinks[head] - peak) : 0;
        for (double& score : scores) total += score = std::exp(score - peak);
        std::vector<double> result(shape.value_width);
        for (std::size_t index = 0; index < scores.size(); ++index) {
            const float* value = &values[row(first_visible(query) + index) * shape.value_width];
            for (std::size_t at = 0; at < result.size(); ++at) result[at] += scores[index] / total * value[at];
        }
        return result;
    }

    const AttentionCase shape = GetParam();
    const std::size_t heads = shape.cache_heads * shape.group;
    const Floats queries = normal(entries * heads * shape.key_width);
    const Bytes stored_keys = stored(shape.key_width);
    const Bytes stored_values = stored(shape.value_width);
    const Floats keys = decoded(stored_keys, shape.key_width);
    const Floats values = decoded(stored_values, shape.value_width);
    const Floats sinks = normal(heads, 3);
    std::vector<std::size_t> cell_of = std::vector<std::size_t>(cells);
};

TEST_P(AttentionKernel, MatchesTheScalarReference) {
    const std::vector<Query> batch{{0, 0}, {0, 15}, {0, 127}, {0, 128}, {0, 200}, {1, 200}, {1, 201}, {1, 279}};
    for (const InstructionSet* set : sets) {
        const Floats output = run(*set, batch, 1);
        const float* actual = output.data();
        for (const Query query : batch) {
            for (std::size_t head = 0; head < heads; ++head) {
                for (const double expected : reference(query, head)) {
                    ASSERT_NEAR(*actual++, expected, 2e-5 * std::max(shape.scale, 1.0F))
                        << set->name << " at " << query.position;
                }
            }
        }
    }
}

TEST_P(AttentionKernel, GivesTheSameBitsForAnyBatchTeamInstructionSetAndPlaceOfCells) {
    const std::array prompts{run(*sets.front(), run_of(0, 0, length), 1), run(*sets.front(), run_of(1, 0, length), 2)};
    const std::size_t row = heads * shape.value_width;
    for (const InstructionSet* set : sets) {
        for (const std::size_t most : {1, 4, 16, 60}) {
            std::vector<Query> batch;
            for (std::size_t part = 0; part < std::min<std::size_t>(most, 3); ++part) {
                const std::size_t count = between(1, most);
                std::ranges::copy(run_of(part % 2, between(0, length - count), count), std::back_inserter(batch));
            }
            const Floats output = run(*set, batch, between(1, 4));
            for (std::size_t token = 0; token < batch.size(); ++token) {
                const auto [sequence, position] = batch[token];
                ASSERT_TRUE(same_bits(&output[token * row], &prompts.at(sequence)[position * row], row))
                    << set->name << " at " << position;
            }
        }
    }
}

INSTANTIATE_TEST_SUITE_P(
    Shapes, AttentionKernel,
    ::testing::Values(AttentionCase{2, 3, 64, 64}, AttentionCase{3, 1, 8, 8}, AttentionCase{1, 7, 40, 88},
                      AttentionCase{1, 2, 32, 32, 1}, AttentionCase{2, 2, 16, 24, 37},
                      AttentionCase{1, 2, 32, 32, 1000, 50}, AttentionCase{1, 2, 32, 32, 1000, 1, 5},
                      AttentionCase{2, 2, 16, 16, 140, 0.3F, 0, true},
                      AttentionCase{
                          .cache_heads = 2, .group = 3, .key_width = 64, .value_width = 32, .cache = GGML_TYPE_Q8_0},
                      AttentionCase{1, 1, 32, 96, 140, 0.3F, 0, true, GGML_TYPE_Q8_0}));

constexpr std::uint16_t no = AttentionMask::hidden;

TEST(AttentionPlan, SharesTheSegmentsOfACommonPrefix) {
    std::vector<std::int32_t> positions(segment_positions + 2, segment_positions);
    std::iota(positions.begin(), positions.end() - 2, 0);
    std::vector<std::uint16_t> mask(2 * positions.size(), 0);
    mask[positions.size() - 1] = mask[mask.size() - 2] = no;
    const auto plan = plan_attention({mask.data(), 2, positions.size()}, positions);
    ASSERT_TRUE(plan);
    ASSERT_EQ(plan->spans.size(), 3U);
    EXPECT_EQ(plan->spans[0].tokens, 2U);
}

TEST(AttentionPlan, DeclinesAnythingButOneCellAtEachPositionOfARange) {
    const std::vector<std::int32_t> positions{2, 0, 1, 1, -1};
    const auto plans = [&](std::vector<std::uint16_t> mask) {
        return plan_attention({mask.data(), 1, mask.size()}, positions).has_value();
    };
    EXPECT_TRUE(plans({0, 0, 0, no, no}));
    EXPECT_FALSE(plans({0, 0, no, no, no}));      // a gap
    EXPECT_FALSE(plans({no, 0, 0, 0, no}));       // a position twice
    EXPECT_FALSE(plans({0, 0, 0, no, 0}));        // an empty cell
    EXPECT_FALSE(plans({0, 0xBC00, 0, no, no}));  // a bias
    EXPECT_FALSE(plans({no, no, no, no, no}));
}

}  // namespace
}  // namespace surefoot::kernels
