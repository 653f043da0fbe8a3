// What a forward pass costs on this machine, by the number of tokens in it, learned from the passes that run anyway.
//
// The logarithm of the time is a level, which drifts with the context's length and the machine's load, plus a term for
// the batch size. A Kalman filter tracks both, so one measurement also informs the sizes near it.
#pragma once

#include <array>
#include <cstddef>

namespace surefoot {

class CostCurve {
public:
    CostCurve();

    void record(std::size_t tokens, double ms);
    double ms(std::size_t tokens) const;
    // What one more token adds to a small batch, on average.
    double token_ms() const;

private:
    // Kernels work in tiles, so each small size has a cost of its own. Sizes in between are interpolated.
    static constexpr std::array<std::size_t, 22> sizes{1,  2,  3,  4,  5,  6,  7,  8,  9,  10,  11,
                                                       12, 13, 14, 15, 16, 20, 24, 32, 64, 128, 512};
    using Vector = std::array<double, sizes.size()>;

    struct Blend {
        std::size_t lower;
        double upper_weight;
    };
    static Blend blend_of(std::size_t tokens);

    Vector log_ms_{};
    std::array<Vector, sizes.size()> covariance_{};
    std::size_t records_ = 0;
};

}  // namespace surefoot
