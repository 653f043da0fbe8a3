// Operations on rows against their formulas, and chains of them against one operation after another.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "kernel_fixture.h"
#include "kernels/row_chain.h"

namespace surefoot::kernels {
namespace {

using enum RowFunction::Kind;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

class RowFunctions : public Kernel {
protected:
    using Formula = std::function<double(double x, double y, const Floats& xs, const Floats& ys)>;

    void expect_formula(const RowFunction& function, const Formula& formula) {
        for (const std::size_t width : {1, 7, 16, 41, 200}) {
            Floats xs = normal(width, 5);
            const Floats ys = normal(width, 5);
            if (width > 16) std::ranges::copy(Floats{0, 90, -90}, xs.begin());
            Floats first;
            for (const InstructionSet* set : sets) {
                Floats row = xs;
                set->compute_row(function, row.data(), ys.data(), width, row.data());
                for (std::size_t at = 0; at < width; ++at) {
                    const double expected = formula(xs[at], ys[at], xs, ys);
                    ASSERT_NEAR(row[at], expected, 2e-6 * (1 + std::fabs(expected))) << set->name << " " << xs[at];
                }
                if (first.empty()) first = row;
                EXPECT_TRUE(same_bits(row.data(), first.data(), width)) << set->name;
            }
        }
    }
};

TEST_F(RowFunctions, AddMultiplyAndScale) {
    expect_formula({Add}, [](double x, double y, auto&&...) { return x + y; });
    expect_formula({Multiply}, [](double x, double y, auto&&...) { return x * y; });
    expect_formula({MultiplyByFirst}, [](double x, double, const Floats&, const Floats& ys) { return x * ys[0]; });
    expect_formula({.kind = Scale, .factor = 0.25F}, [](double x, auto&&...) { return x / 4; });
}

TEST_F(RowFunctions, NormalizeByTheRootMeanSquare) {
    expect_formula({.kind = RmsNorm, .epsilon = 0.5F}, [](double x, double, const Floats& xs, const Floats&) {
        double squares = 0;
        for (const double each : xs) squares += each * each;
        return x / std::sqrt(squares / static_cast<double>(xs.size()) + 0.5);
    });
}

TEST_F(RowFunctions, GateAsSwiGluGeGluAndGptOssDo) {
    expect_formula({Gate}, [](double x, double y, auto&&...) { return x * sigmoid(x) * y; });
    const double root = std::sqrt(2 / std::numbers::pi);
    expect_formula({.kind = Gate, .factor = float(2 * root), .cubic = float(2 * root * 0.044715)},
                   [root](double x, double y, auto&&...) {
                       return x / 2 * (1 + std::tanh(root * (x + 0.044715 * x * x * x))) * y;
                   });
    expect_formula({.kind = Gate, .factor = 1.702F, .shift = 1, .limit = 7}, [](double x, double y, auto&&...) {
        return std::min(x, 7.0) * sigmoid(1.702 * std::min(x, 7.0)) * (std::clamp(y, -7.0, 7.0) + 1);
    });
}

TEST_F(RowFunctions, PassOnANaN) {
    for (const InstructionSet* set : sets) {
        Floats row{unwritten, 1};
        set->compute_row({.kind = Gate, .limit = 7}, row.data(), Floats{1, unwritten}.data(), 2, row.data());
        EXPECT_TRUE(std::isnan(row[0]) && std::isnan(row[1])) << set->name;
    }
}

using RowChains = Kernel;

// As in ggml, a sum may go anywhere that its own operands do not lie, such as over an earlier sum's.
TEST_F(RowChains, GiveTheResultOfOneOperationAfterAnotherWhereverMemoryIsReused) {
    constexpr std::size_t width = 8;
    constexpr std::size_t region_rows = 24;
    for (int round = 0; round < 300; ++round) {
        Floats memory = normal(3 * region_rows * width);
        Floats expected = memory;
        const std::size_t tokens = between(1, 6);
        RowChain chain;
        for (int link = 0; link < 5; ++link) {
            const std::size_t count = between(0, 4) == 0 ? between(1, 6) : tokens;
            std::array<Rows, 3> operands;
            const std::size_t first_region = between(0, 2);
            for (std::size_t index = 0; index < 3; ++index) {
                const std::size_t row = (first_region + index) % 3 * region_rows + between(0, 1) * between(0, 6);
                operands[index] = {reinterpret_cast<std::byte*>(&memory[row * width]),
                                   width * sizeof(float),
                                   {count, 1, 1},
                                   {between(1, 2) * width * sizeof(float), 0, 0}};
            }
            if (between(0, 1) == 0) operands[0] = operands[1];
            if (between(0, 3) == 0) operands[2].extents[0] = 1;
            chain.append({.function = {Add}, .output = operands[0], .left = operands[1], .right = operands[2]});
            const auto element = [&](const Rows& rows, std::size_t at) -> float& {
                const std::byte* row = rows.data + at / width % rows.extents[0] * rows.strides[0];
                return expected[std::size_t(reinterpret_cast<const float*>(row) - memory.data()) + at % width];
            };
            for (std::size_t at = 0; at < count * width; ++at) {
                element(operands[0], at) = element(operands[1], at) + element(operands[2], at);
            }
        }
        run_team(between(1, 3), [&](const Team& team) { chain.run(*sets.front(), team); });
        ASSERT_EQ(memory, expected) << "round " << round;
    }
}

}  // namespace
}  // namespace surefoot::kernels
