// Each kernel, on each instruction set of this CPU, against plain scalar arithmetic and against itself.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include <ggml.h>
#include <gtest/gtest.h>

#include "kernels/attention.h"
#include "kernels/product.h"

namespace surefoot::kernels {
namespace {

using Floats = std::vector<float>;
using Bytes = std::vector<std::byte>;

constexpr float unwritten = std::numeric_limits<float>::quiet_NaN();

void run_team(std::size_t size, const std::function<void(const Team&)>& work) {
    TeamState state;
    std::vector<std::thread> threads;
    for (std::size_t index = 0; index < size; ++index) {
        threads.emplace_back(work, Team{index, size, &state});
    }
    for (std::thread& thread : threads) thread.join();
    EXPECT_EQ(state.next_item, 0U);
}

bool same_bits(const float* a, const float* b, std::size_t count) {
    return std::memcmp(a, b, count * sizeof(float)) == 0;
}

ggml_type type_named(std::string_view name) {
    int type = 0;
    while (ggml_type_name(static_cast<ggml_type>(type)) != name) ++type;
    return static_cast<ggml_type>(type);
}

// The tests of kernels and of batch invariance skip on a CPU without kernels. This keeps them from skipping elsewhere.
class Kernel : public ::testing::Test {
protected:
    void SetUp() override { ASSERT_FALSE(sets.empty()) << "this test needs a CPU with AVX2 and FMA"; }

    std::size_t between(std::size_t least, std::size_t most) { return least + random() % (most - least + 1); }

    Floats normal(std::size_t count, float deviation = 1) {
        std::normal_distribution<float> distribution(0, deviation);
        Floats values(count);
        for (float& value : values) value = distribution(random);
        return values;
    }

    const std::span<const InstructionSet* const> sets = supported_instruction_sets();
    std::mt19937 random{1};
};

std::vector<const float*> rows_of(const Floats& values, std::size_t columns) {
    std::vector<const float*> rows;
    for (std::size_t at = 0; at < values.size(); at += columns) rows.push_back(&values[at]);
    return rows;
}

Routing in_order(std::span<const float* const> inputs) {
    Routing routing;
    routing.in_order(inputs);
    return routing;
}

// `slack` is, for each input, how far the kernel may have moved it. Float sums may be off by a little more, which is
// relative to the greatest code, here worth about 1, because offsets are taken out after the sum.
void expect_product(const Floats& weights, const Floats& inputs, const Floats& slack, std::size_t columns,
                    const Floats& output) {
    const std::size_t rows = weights.size() / columns;
    for (std::size_t index = 0; index < output.size(); ++index) {
        const float* row = &weights[index % rows * columns];
        const float* input = &inputs[index / rows * columns];
        const float* moved = &slack[index / rows * columns];
        double sum = 0;
        double bound = 0;
        double greatest = 1;
        double total = 0;
        for (std::size_t column = 0; column < columns; ++column) {
            sum += double{row[column]} * input[column];
            bound += std::fabs(row[column]) * double{moved[column]};
            greatest = std::fmax(greatest, std::fabs(row[column]));
            total += std::fabs(input[column]);
        }
        ASSERT_NEAR(output[index], sum, bound + 2e-6 * greatest * total) << "output " << index;
    }
}

class QuantizedProduct : public Kernel, public ::testing::WithParamInterface<std::size_t> {
protected:
    // Every byte but the scales comes from `next_byte`, since any bytes at all are a valid block.
    void make_weights(std::size_t rows, std::size_t blocks, const std::function<unsigned()>& next_byte,
                      std::size_t experts = 1) {
        mapped = {.format = format, .rows = rows, .columns = blocks * traits.block_columns, .packed = false};
        source.resize(experts * mapped.bytes());
        for (std::byte& byte : source) byte = static_cast<std::byte>(next_byte());
        for (std::size_t block = 0; block < source.size(); block += traits.block_bytes) {
            set_scales(&source[block + traits.fields_at]);
        }
        mapped.data = source.data();
        weights.resize(experts * rows * mapped.columns);
        ggml_get_type_traits(type_named(traits.name))->to_float(source.data(), weights.data(), std::ssize(weights));
        matrix = {.format = format, .rows = rows, .columns = mapped.columns};
        packed.assign(experts * matrix.bytes(), std::byte{0xFF});
        matrix.data = packed.data();
        for (std::size_t panel = 0; panel < experts * matrix.panels(); ++panel) {
            pack_panel(mapped.expert(panel / matrix.panels()), panel % matrix.panels(), &packed[panel * matrix.panel_bytes()]);
        }
    }

    // They make the greatest code worth about 1.
    void set_scales(std::byte* fields) {
        if (format == WeightFormat::MXFP4) {
            *fields = static_cast<std::byte>(between(0, 9) == 0 ? between(0, 2) : between(120, 125));
            return;
        }
        const std::size_t count = format == WeightFormat::IQ4_XS ? 1 : traits.fields;
        std::vector<ggml_fp16_t> halves(count);
        ggml_fp32_to_fp16_row(normal(count, count < traits.fields ? 0.0003F : 0.01F).data(), halves.data(), std::ssize(halves));
        std::memcpy(fields, halves.data(), 2 * count);
    }

    void make_random_weights(std::size_t rows, std::size_t blocks) {
        make_weights(rows, blocks, [&] { return static_cast<unsigned>(random()); });
    }

    static Floats product(const InstructionSet& set, const QuantizedMatrix& by, const Routing& routing, std::size_t threads) {
        const std::size_t rows = routing.inputs().size();
        std::vector<ActivationStrip> activations(strips_for(by.columns, rows));
        Floats output(rows * by.rows, unwritten);
        Bytes scratch(scratch_bytes(by, threads));
        run_team(threads, [&](const Team& team) {
            quantize(set, by, routing, activations.data(), team);
            team.barrier();
            multiply(set, by, routing, activations.data(), output.data(), scratch.data(), team);
        });
        return output;
    }

    Floats product(const InstructionSet& set, const Floats& inputs, std::size_t threads = 1) {
        return product(set, matrix, in_order(rows_of(inputs, matrix.columns)), threads);
    }

    // What the kernel multiplies by: each strip rounded to the steps that ActivationStrip describes.
    static Floats rounded(Floats inputs) {
        for (std::size_t first = 0; first < inputs.size(); first += strip_columns) {
            float* strip = &inputs[first];
            float peak = 1e-30F;
            for (std::size_t i = 0; i < strip_columns; ++i) {
                peak = std::max({peak, std::fabs(strip[i]), std::fabs(strip[i] + strip[i ^ 1])});
            }
            for (std::size_t i = 0; i < strip_columns; ++i) {
                strip[i] = std::nearbyint(strip[i] * (127 / peak)) * (peak / 127);
            }
        }
        return inputs;
    }

    void expect_reference(const Floats& inputs) {
        for (const InstructionSet* set : sets) {
            SCOPED_TRACE(set->name);
            expect_product(weights, rounded(inputs), Floats(inputs.size()), matrix.columns, product(*set, inputs));
        }
    }

    const WeightFormat format = static_cast<WeightFormat>(GetParam());
    const FormatTraits traits = traits_of(format);
    QuantizedMatrix matrix;
    QuantizedMatrix mapped;  // the same, as it lies in a file
    Bytes source;
    Bytes packed;
    Floats weights;  // as ggml decodes them
};

TEST_P(QuantizedProduct, MatchesTheScalarReferenceOnOddShapes) {
    for (const std::size_t tokens : {1, 2, 7, 9, 14, 32, 33, 67}) {
        make_random_weights(between(1, 70), between(1, 3));
        expect_reference(normal(tokens * matrix.columns));
    }
}

TEST_P(QuantizedProduct, MovesNoActivationByMoreThanAPartIn127OfTheGreatest) {
    make_random_weights(16, 1);
    const Floats inputs = normal(4 * matrix.columns);
    const float greatest = std::max(std::ranges::max(inputs), -std::ranges::min(inputs));
    for (const InstructionSet* set : sets) {
        expect_product(weights, inputs, Floats(inputs.size(), greatest / 127), matrix.columns, product(*set, inputs));
    }
}

TEST_P(QuantizedProduct, DoesNotSaturateOnExtremeValues) {
    // Equal neighbours both round up, to the greatest sum that a pair can have.
    const std::vector<std::array<float, 2>> pairs{{1, 1},         {-1, -1},         {1, 0}, {1, -1},
                                                  {1e30F, 1e30F}, {1e-20F, 1e-20F}, {0, 0}, {1e-42F, 0}};
    for (const unsigned byte : {0x00U, 0x7FU, 0x80U, 0xFFU}) {
        make_weights(3, 2, [byte] { return byte; });
        Floats inputs;
        for (const auto& pair : pairs) {
            for (std::size_t column = 0; column < matrix.columns; ++column) inputs.push_back(pair[column % 2]);
        }
        expect_reference(inputs);
    }
}

TEST_P(QuantizedProduct, PassesOnANaNToItsOwnTokenOnly) {
    make_random_weights(1, 2);
    for (const float poison : {unwritten, std::numeric_limits<float>::infinity()}) {
        Floats inputs = normal(2 * matrix.columns);
        inputs[between(0, matrix.columns - 1)] = poison;
        for (const InstructionSet* set : sets) {
            const Floats output = product(*set, inputs);
            EXPECT_FALSE(std::isfinite(output[0]));
            EXPECT_TRUE(std::isfinite(output[1]));
        }
    }
}

TEST_P(QuantizedProduct, GivesTheSameBitsForAnyBatchTeamAndInstructionSet) {
    make_random_weights(150, 3);
    const Floats inputs = normal(70 * matrix.columns);
    const Floats expected = product(*sets.front(), inputs);
    for (const InstructionSet* set : sets) {
        for (const std::size_t tokens : {1, 3, 16, 41}) {
            const std::size_t first = between(0, 70 - tokens);
            const float* start = &inputs[first * matrix.columns];
            const Floats output = product(*set, Floats(start, start + tokens * matrix.columns), between(1, 5));
            EXPECT_TRUE(same_bits(output.data(), &expected[first * matrix.rows], output.size())) << set->name;
        }
    }
}

TEST_P(QuantizedProduct, GivesEachRowItsOwnExpertWhetherPackedOrMapped) {
    constexpr std::size_t experts = 5;
    make_weights(70, 2, [&] { return static_cast<unsigned>(random()); }, experts);
    for (const std::size_t tokens : {1, 4, 45}) {
        // Each token has two of three ids. Every token takes the first expert, and none the second.
        std::vector<std::uint32_t> ids;
        for (std::size_t token = 0; token < tokens; ++token) {
            ids.insert(ids.end(), {static_cast<std::uint32_t>(between(2, experts - 1)), 0, 1});
        }
        const Floats inputs = normal(2 * tokens * matrix.columns);
        const std::vector<const float*> rows = rows_of(inputs, matrix.columns);
        Floats expected;
        for (std::size_t row = 0; row < rows.size(); ++row) {
            const QuantizedMatrix expert = matrix.expert(ids[row / 2 * 3 + row % 2]);
            std::ranges::copy(product(*sets.front(), expert, in_order({&rows[row], 1}), 1), std::back_inserter(expected));
        }
        const std::size_t size = matrix.rows * matrix.columns;
        const Floats first_input(rows[0], rows[1]);
        expect_product(Floats(&weights[ids[0] * size], &weights[ids[0] * size] + size), rounded(first_input),
                       Floats(matrix.columns), matrix.columns, Floats(expected.data(), &expected[matrix.rows]));
        Routing routing;
        routing.to_experts(rows, experts, {reinterpret_cast<const std::byte*>(ids.data()), 2, 3 * sizeof ids[0]});
        for (const InstructionSet* set : sets) {
            for (const QuantizedMatrix& by : {matrix, mapped}) {
                EXPECT_TRUE(same_bits(product(*set, by, routing, between(1, 4)).data(), expected.data(), expected.size()))
                    << set->name << (by.packed ? " packed " : " mapped ") << tokens;
            }
        }
    }
}

TEST_P(QuantizedProduct, ReadsBackEveryRow) {
    make_random_weights(35, 2);
    for (const InstructionSet* set : sets) {
        Floats read(weights.size());
        for (std::size_t row = 0; row < matrix.rows; ++row) set->read_row(matrix, row, &read[row * matrix.columns]);
        for (std::size_t at = 0; at < read.size(); ++at) ASSERT_NEAR(read[at], weights[at], 2e-6) << set->name;
    }
}

INSTANTIATE_TEST_SUITE_P(Formats, QuantizedProduct, ::testing::Range<std::size_t>(0, format_traits.size()),
                         [](const auto& test) { return std::string(format_traits[test.param].name); });

TEST_F(Kernel, DenseProductsMatchTheReferenceAndGiveTheSameBitsForAnyBatch) {
    for (const auto& [format, type] : {std::pair{DenseFormat::F32, GGML_TYPE_F32},
                                       {DenseFormat::F16, GGML_TYPE_F16},
                                       {DenseFormat::BF16, GGML_TYPE_BF16}}) {
        for (const std::size_t columns : {1, 8, 13, 16, 41, 96}) {
            const std::size_t rows = between(1, 37);
            Floats weights = normal(rows * columns);
            Bytes stored(weights.size() * ggml_type_size(type));
            if (type == GGML_TYPE_F32) {
                std::memcpy(stored.data(), weights.data(), stored.size());
            } else {
                ggml_get_type_traits(type)->from_float_ref(weights.data(), stored.data(), std::ssize(weights));
                ggml_get_type_traits(type)->to_float(stored.data(), weights.data(), std::ssize(weights));
            }
            const DenseMatrix matrix{format, rows, columns, stored.data()};
            const Floats inputs = normal(between(1, 40) * columns);
            const std::vector<const float*> tokens = rows_of(inputs, columns);
            Floats alone(tokens.size() * rows, unwritten);
            for (std::size_t token = 0; token < tokens.size(); ++token) {
                multiply(*sets.front(), matrix, in_order({&tokens[token], 1}), &alone[token * rows], Team{});
            }
            expect_product(weights, inputs, Floats(inputs.size()), columns, alone);
            for (const InstructionSet* set : sets) {
                Floats together(alone.size(), unwritten);
                run_team(3, [&](const Team& team) { multiply(*set, matrix, in_order(tokens), together.data(), team); });
                EXPECT_TRUE(same_bits(together.data(), alone.data(), alone.size())) << set->name << " " << columns;
            }
        }
    }
}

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

INSTANTIATE_TEST_SUITE_P(Shapes, AttentionKernel,
                         ::testing::Values(AttentionCase{2, 3, 64, 64}, AttentionCase{3, 1, 8, 8},
                                           AttentionCase{1, 7, 40, 88}, AttentionCase{1, 2, 32, 32, 1},
                                           AttentionCase{2, 2, 16, 24, 37}, AttentionCase{1, 2, 32, 32, 1000, 50},
                                           AttentionCase{1, 2, 32, 32, 1000, 1, 5},
                                           AttentionCase{2, 2, 16, 16, 140, 0.3F, 0, true},
 AttentionCase{.cache_heads = 2, .group = 3, .key_width = 64, .value_width = 32, .cache = GGML_TYPE_Q8_0}, AttentionCase{1, 1, 32, 96, 140, 0.3F, 0, true, GGML_TYPE_Q8_0}));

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
