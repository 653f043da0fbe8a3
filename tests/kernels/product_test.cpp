// Products against plain scalar arithmetic and against themselves.
#include <algorithm>
#include <cmath>
#include <vector>

#include <ggml.h>

#include "kernel_fixture.h"
#include "kernels/product.h"

namespace surefoot::kernels {
namespace {

ggml_type type_named(std::string_view name) {
    int type = 0;
    while (ggml_type_name(static_cast<ggml_type>(type)) != name) ++type;
    return static_cast<ggml_type>(type);
}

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
            pack_panel(mapped.expert(panel / matrix.panels()), panel % matrix.panels(),
                       &packed[panel * matrix.panel_bytes()]);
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
        ggml_fp32_to_fp16_row(normal(count, count < traits.fields ? 0.0003F : 0.01F).data(), halves.data(),
                              std::ssize(halves));
        std::memcpy(fields, halves.data(), 2 * count);
    }

    void make_random_weights(std::size_t rows, std::size_t blocks) {
        make_weights(rows, blocks, [&] { return static_cast<unsigned>(random()); });
    }

    static Floats product(const InstructionSet& set, const QuantizedMatrix& by, const Routing& routing,
                          std::size_t threads) {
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
            std::ranges::copy(product(*sets.front(), expert, in_order({&rows[row], 1}), 1),
                              std::back_inserter(expected));
        }
        const std::size_t size = matrix.rows * matrix.columns;
        const Floats first_input(rows[0], rows[1]);
        expect_product(Floats(&weights[ids[0] * size], &weights[ids[0] * size] + size), rounded(first_input),
                       Floats(matrix.columns), matrix.columns, Floats(expected.data(), &expected[matrix.rows]));
        Routing routing;
        routing.to_experts(rows, experts, {reinterpret_cast<const std::byte*>(ids.data()), 2, 3 * sizeof ids[0]});
        for (const InstructionSet* set : sets) {
            for (const QuantizedMatrix& by : {matrix, mapped}) {
                EXPECT_TRUE(
                    same_bits(product(*set, by, routing, between(1, 4)).data(), expected.data(), expected.size()))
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

}  // namespace
}  // namespace surefoot::kernels
