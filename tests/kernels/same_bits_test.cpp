// Every instruction set against x86_bits.txt, which has a checksum of what x86-64 computed in each case.
//
// The inputs are made of integers alone, so they are the same on every CPU and with every C++ library. After a
// deliberate change to the arithmetic, run this on x86-64 with SUREFOOT_RECORD_BITS=1.
#include <algorithm>
#include <bit>
#include <cstdlib>
#include <fstream>
#include <map>
#include <numeric>
#include <string>

#include "kernel_fixture.h"
#include "kernels/attention.h"
#include "kernels/product.h"

namespace surefoot::kernels {
namespace {

using Checksums = std::map<std::string, std::uint64_t>;

class Cases {
public:
    explicit Cases(const InstructionSet& set) : set_(set) {
        for (std::size_t format = 0; format < format_traits.size(); ++format)
            quantized_products(static_cast<WeightFormat>(format));
        dense_products();
        rows();
        for (const bool quantized : {false, true}) {
            for (const float softcap : {0.0F, 5.0F}) attention(quantized, softcap);
        }
    }

    const Checksums& checksums() const { return checksums_; }

private:
    // FNV-1a over words.
    void note(const std::string& name, const Floats& values) {
        std::uint64_t& sum = checksums_.try_emplace(name, 0xCBF29CE484222325U).first->second;
        for (const float value : values) {
            ASSERT_EQ(value, value) << name << ": the bits of a NaN differ between CPUs";
            sum = (sum ^ std::bit_cast<std::uint32_t>(value)) * 0x100000001B3U;
        }
    }

    // Of either sign, with magnitudes from 1/16 to 4, and now and then zero.
    float number() {
        const auto bits = static_cast<std::uint32_t>(random_());
        return bits % 61 == 0 ? 0 : std::bit_cast<float>((bits & 0x807FFFFFU) | (123 + (bits >> 23 & 0xFFU) % 6) << 23);
    }

    Floats numbers(std::size_t count) {
        Floats values(count);
        for (float& value : values) value = number();
        return values;
    }

    Bytes bytes(std::size_t count) {
        Bytes values(count);
        for (std::byte& value : values) value = static_cast<std::byte>(random_());
        return values;
    }

    // Clears the top bit of a 16-bit float's exponent, which leaves it finite and below 2. Some are denormal.
    static void tame(std::byte* half) { half[1] &= std::byte{0xBF}; }

    static Routing routing_of(const Floats& inputs, std::size_t columns, std::vector<const float*>& rows) {
        for (std::size_t at = 0; at < inputs.size(); at += columns) rows.push_back(&inputs[at]);
        Routing routing;
        routing.in_order(rows);
        return routing;
    }

    void quantized_products(WeightFormat format) {
        const FormatTraits& traits = traits_of(format);
        QuantizedMatrix mapped{.format = format, .rows = 45, .columns = 512, .packed = false};
        Bytes source = bytes(mapped.bytes());
        for (std::size_t block = traits.fields_at; block < source.size(); block += traits.block_bytes) {
            if (format == WeightFormat::MXFP4) source[block] &= std::byte{0x7F};
            for (std::size_t field = 0; traits.field_bytes == 2 && field < traits.fields; ++field)
                tame(&source[block + 2 * field]);
        }
        mapped.data = source.data();
        QuantizedMatrix matrix{.format = format, .rows = mapped.rows, .columns = mapped.columns};
        Bytes packed(matrix.bytes());
        matrix.data = packed.data();
        for (std::size_t panel = 0; panel < matrix.panels(); ++panel)
            pack_panel(mapped, panel, &packed[panel * matrix.panel_bytes()]);

        const std::string name(traits.name);
        for (const std::size_t tokens : {1, 2, 3, 4, 5, 6, 7, 10, 37}) {
            const Floats inputs = numbers(tokens * matrix.columns);
            std::vector<const float*> rows;
            const Routing routing = routing_of(inputs, matrix.columns, rows);
            std::vector<ActivationStrip> activations(strips_for(matrix.columns, tokens));
            Floats output(tokens * matrix.rows);
            quantize(set_, matrix, routing, activations.data(), Team{});
            multiply(set_, matrix, routing, activations.data(), output.data(), nullptr, Team{});
            note(name + "/product", output);
        }
        Floats row(matrix.columns);
        for (std::size_t index = 0; index < matrix.rows; ++index) {
            set_.read_row(matrix, index, row.data());
            note(name + "/row", row);
        }
    }

    void dense_products() {
        for (const auto& [format, name] :
             {std::pair{DenseFormat::F32, "f32"}, {DenseFormat::F16, "f16"}, {DenseFormat::BF16, "bf16"}}) {
            for (const auto& [columns, tokens] : {std::pair<std::size_t, std::size_t>{3, 1}, {45, 8}, {128, 5}}) {
                constexpr std::size_t rows = 11;
                // Either half of a float is tamed in the same way.
                Bytes weights = bytes(4 * rows * columns);
                for (std::size_t at = 0; at < weights.size(); at += 2) tame(&weights[at]);
                const Floats inputs = numbers(tokens * columns);
                std::vector<const float*> starts;
                Floats output(tokens * rows);
                multiply(set_, DenseMatrix{format, rows, columns, weights.data()}, routing_of(inputs, columns, starts),
                         output.data(), Team{});
                note(name + std::string("/product"), output);
            }
        }
    }

    void rows() {
        using enum RowFunction::Kind;
        const std::map<std::string, RowFunction> functions{
            {"add", {Add}},
            {"multiply", {Multiply}},
            {"multiply_by_first", {MultiplyByFirst}},
            {"scale", {.kind = Scale, .factor = 0.3F}},
            {"rms_norm", {.kind = RmsNorm, .epsilon = 1e-5F}},
            {"swiglu", {Gate}},
            {"steep_gate", {.kind = Gate, .factor = 20, .cubic = 0.07F, .shift = 1, .limit = 3.5F}}};
        for (const auto& [name, function] : functions) {
            for (const std::size_t width : {1, 7, 16, 333}) {
                Floats row = numbers(width);
                set_.compute_row(function, row.data(), numbers(width).data(), width, row.data());
                note("row/" + name, row);
            }
        }
    }

    void attention(bool quantized, float softcap) {
        constexpr std::size_t cells = 300;
        constexpr std::size_t tokens = 7;
        const std::size_t width = quantized ? 64 : 40;
        CacheView view{.width = width, .quantized = quantized};
        view.head_stride = view.head_bytes();
        view.cell_stride = 2 * view.head_stride;
        Bytes cache = bytes(2 * cells * view.cell_stride);
        for (std::size_t at = 0; at < cache.size(); at += quantized ? cache_block_bytes : 2) {
            tame(&cache[at]);
            if (quantized) cache[at + 1] &= std::byte{0x9F};
        }
        std::vector<std::int32_t> positions(cells);
        std::iota(positions.rbegin(), positions.rend(), 0);
        std::vector<std::uint16_t> mask(tokens * cells, AttentionMask::hidden);
        for (std::size_t token = 0; token < tokens; ++token)
            std::fill_n(&mask[token * cells + tokens - 1 - token], cells - 20, 0);
        const AttentionPlan plan = plan_attention({mask.data(), tokens, cells}, positions).value();

        constexpr std::size_t heads = 6;
        const Floats queries = numbers(tokens * heads * width);
        const Floats sinks = numbers(heads);
        Floats output(queries.size());
        Attention attention{.plan = &plan,
                            .query_heads = heads,
                            .cache_heads = 2,
                            .queries = queries.data(),
                            .query_token_stride = heads * width,
                            .query_head_stride = width,
                            .keys = view,
                            .values = view,
                            .scale = 0.3F,
                            .softcap = softcap,
                            .sinks = softcap != 0 ? sinks.data() : nullptr,
                            .output = output.data()};
        attention.keys.data = cache.data();
        attention.values.data = &cache[cells * view.cell_stride];
        Bytes scratch(scratch_bytes(attention, 1));
        attend(set_, attention, scratch.data(), Team{});
        note(std::string("attention/") + (quantized ? "q8_0" : "f16") + (softcap != 0 ? "_capped" : ""), output);
    }

    const InstructionSet& set_;
    std::mt19937 random_{1};
    Checksums checksums_;
};

TEST_F(Kernel, EveryInstructionSetGivesTheBitsThatX86Gave) {
#ifdef __x86_64__
    if (std::getenv("SUREFOOT_RECORD_BITS") != nullptr) {
        std::ofstream file(SUREFOOT_X86_BITS);
        const Cases cases(*sets.back());
        for (const auto& [name, sum] : cases.checksums()) file << name << ' ' << std::hex << sum << '\n';
    }
#endif
    Checksums recorded;
    std::ifstream file(SUREFOOT_X86_BITS);
    for (std::string name; file >> name;) file >> std::hex >> recorded[name];
    for (const InstructionSet* set : sets) {
        const Cases cases(*set);
        EXPECT_EQ(cases.checksums().size(), recorded.size());
        for (const auto& [name, sum] : cases.checksums()) EXPECT_EQ(sum, recorded[name]) << set->name << " " << name;
    }
}

#ifdef __aarch64__
TEST(Arm, EachEmulatedCpuGetsTheKernelsThatItCanRun) {
    const char* cpu = std::getenv("QEMU_CPU");
    if (cpu == nullptr) GTEST_SKIP() << "only an emulated CPU is known beforehand";
    const std::map<std::string, std::string> expected{
        {"cortex-a72", ""}, {"neoverse-n1", "neon "}, {"max", "neon_i8mm neon "}};
    std::string names;
    for (const InstructionSet* set : supported_instruction_sets()) names += std::string(set->name) + " ";
    EXPECT_EQ(names, expected.at(cpu));
}
#endif

}  // namespace
}  // namespace surefoot::kernels
