// The inner loops of operations on one row. The end of a row goes through the same vector code as the rest.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>

#include "kernels/instruction_set.h"
#include "kernels/simd/vectors.h"

namespace surefoot::kernels::simd {

template <class Isa>
class RowKernel {
public:
    static void compute(const RowFunction& function, const float* left, const float* right, std::size_t width,
                        float* output) {
        const auto map = [&](const auto& each) {
            transform(left, left, width, output, [&](Floats x, Floats) { return each(x); });
        };
        switch (function.kind) {
            case RowFunction::Kind::Add:
                return transform(left, right, width, output, [](Floats x, Floats y) { return x + y; });
            case RowFunction::Kind::Multiply:
                return transform(left, right, width, output, [](Floats x, Floats y) { return x * y; });
            case RowFunction::Kind::MultiplyByFirst: return map([factor = *right](Floats x) { return x * factor; });
            case RowFunction::Kind::Scale: return map([factor = function.factor](Floats x) { return x * factor; });
            case RowFunction::Kind::RmsNorm: {
                const float mean = sum_of_squares(left, width) / static_cast<float>(width);
                return map([factor = 1 / __builtin_sqrtf(mean + function.epsilon)](Floats x) { return x * factor; });
            }
            case RowFunction::Kind::Gate:
                return transform(left, right, width, output,
                                 [function](Floats x, Floats y) { return gate(function, x, y); });
        }
    }

private:
    using Floats = typename Isa::Floats;

    template <class Each>
    SUREFOOT_INLINE static void transform(const float* left, const float* right, std::size_t width, float* output,
                                          const Each& each) {
        std::size_t at = 0;
        for (; at + Isa::lanes <= width; at += Isa::lanes) {
            store(output + at, each(load<Floats>(left + at), load<Floats>(right + at)));
        }
        if (at == width) return;
        const std::size_t bytes = (width - at) * sizeof(float);
        Floats x{};
        Floats y{};
        std::memcpy(&x, left + at, bytes);
        std::memcpy(&y, right + at, bytes);
        const Floats last = each(x, y);
        std::memcpy(output + at, &last, bytes);
    }

    // Column c is summed in lane c % lane_group, at any vector width.
    static float sum_of_squares(const float* row, std::size_t width) {
        std::array<Floats, lane_group / Isa::lanes> sums{};
        const auto add = [&](const float* group) {
            SUREFOOT_UNROLL
            for (std::size_t vector = 0; vector < sums.size(); ++vector) {
                const auto x = load<Floats>(group + vector * Isa::lanes);
                sums[vector] = Isa::fma(x, x, sums[vector]);
            }
        };
        std::size_t at = 0;
        for (; at + lane_group <= width; at += lane_group) add(row + at);
        if (at < width) {
            std::array<float, lane_group> last{};
            std::memcpy(last.data(), row + at, (width - at) * sizeof(float));
            add(last.data());
        }
        return Isa::sum_group(sums.data());
    }

    // The comparisons let a NaN through.
    SUREFOOT_INLINE static Floats gate(const RowFunction& function, Floats x, Floats y) {
        const Floats limit = Isa::splat(function.limit);
        x = x > limit ? limit : x;
        y = y > limit ? limit : y;
        y = y < -limit ? -limit : y;
        const Floats z = x * Isa::fma(x * function.cubic, x, Isa::splat(function.factor));
        const Floats decay = exp_of_negative<Isa>(Isa::max(z, -z) * -1.0F);
        return (z < 0.0F ? x * decay : x) / (1.0F + decay) * (y + function.shift);
    }
};

}  // namespace surefoot::kernels::simd
