#include "sampling/logits.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numbers>

#include "base/error.h"
#include "sampling/logits_processor.h"

namespace surefoot {
namespace {

// The compiler may not reorder a floating-point reduction, so the lanes are spelled out.
using Lanes = float __attribute__((vector_size(16)));

Lanes lanes_at(const float* first) {
    Lanes lanes;
    std::memcpy(&lanes, first, sizeof lanes);
    return lanes;
}

// e^x = 2^n e^r for x from -87 to 0, with |r| at most ln(2)/2 and Taylor's series for e^r. Its error is below 1e-6.
Lanes exp_of(Lanes x) {
    using Bits = std::uint32_t __attribute__((vector_size(16)));
    constexpr float rounder = 0x1.8p23F;  // adding it leaves the nearest integer in the lowest bits
    const Lanes shifted = x * std::numbers::log2e_v<float> + rounder;
    const Lanes r = x - (shifted - rounder) * std::numbers::ln2_v<float>;
    const Lanes series =
        1 + r * (1 + r * (0.5F + r * (1 / 6.0F + r * (1 / 24.0F + r * (1 / 120.0F + r * (1 / 720.0F))))));
    return std::bit_cast<Lanes>(std::bit_cast<Bits>(series) + (std::bit_cast<Bits>(shifted) << 23));
}

constexpr std::size_t scan_block = 32;

// Skips the whole blocks from `at` on that have nothing above the bar.
std::size_t first_block_above(std::span<const float> logits, std::size_t at, float bar) {
    for (; at + scan_block <= logits.size(); at += scan_block) {
        auto above = lanes_at(&logits[at]) > bar;
#pragma GCC unroll 8
        for (std::size_t i = 4; i < scan_block; i += 4) above |= lanes_at(&logits[at + i]) > bar;
        const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(above);
        if ((halves[0] | halves[1]) != 0) break;
    }
    return at;
}

}  // namespace

void require_numbers(std::span<const float> logits) {
    int faults = 0;
    for (const float logit : logits) faults |= static_cast<int>(std::isnan(logit));
    if (faults != 0) {
        throw Error(ErrorCode::InvalidLogits, "a logit is NaN: the model is damaged, or a logits processor wrote it");
    }
}

void apply_mask(std::span<float> logits, const TokenMask& allowed) {
    const auto words = allowed.words();
    for (std::size_t first = 0; first < logits.size(); first += 32) {
        const auto block = logits.subspan(first, std::min<std::size_t>(32, logits.size() - first));
        const std::uint32_t word = first / 32 < words.size() ? words[first / 32] : 0;
        if (word == 0) {
            std::ranges::fill(block, masked);
            continue;
        }
        for (std::uint32_t banned = ~word; banned != 0; banned &= banned - 1) {
            const auto bit = static_cast<std::size_t>(std::countr_zero(banned));
            if (bit < block.size()) block[bit] = masked;
        }
    }
}

float highest(std::span<const float> logits) {
    constexpr std::size_t stride = 16;
    std::array<Lanes, 4> best{};
    best.fill(Lanes{masked, masked, masked, masked});
    std::size_t at = 0;
    for (; at + stride <= logits.size(); at += stride) {
        for (std::size_t i = 0; i < best.size(); ++i) {
            const Lanes next = lanes_at(&logits[at + 4 * i]);
            best[i] = next > best[i] ? next : best[i];
        }
    }
    float result = masked;
    for (std::size_t i = 0; i < stride; ++i) result = std::max<float>(result, best[i / 4][i % 4]);
    for (; at < logits.size(); ++at) result = std::max(result, logits[at]);
    return result;
}

float log_sum_exp(std::span<const float> logits) {
    const float top = highest(logits);
    if (!std::isfinite(top)) return top;
    // A million terms this far down still sum to less than a float's precision.
    const float negligible = top - 31;
    constexpr std::size_t stride = 64;
    double sum = 0;
    std::size_t at = 0;
    for (; at + stride <= logits.size(); at += stride) {
        Lanes part{};
        for (std::size_t i = 0; i < stride; i += 4) {
            const Lanes next = lanes_at(&logits[at + i]);
            part += next >= negligible ? exp_of(next - top) : Lanes{};
        }
        sum += (part[0] + part[1]) + (part[2] + part[3]);
    }
    for (const float logit : logits.subspan(at)) sum += std::exp(logit - top);
    return top + static_cast<float>(std::log(sum));
}

std::vector<ScoredToken> best_tokens(std::span<const float> logits, std::size_t count) {
    std::vector<ScoredToken> heap;  // its front is the worst of the best
    float bar = masked;
    for (std::size_t i = 0; i < logits.size() && count > 0; ++i) {
        if (i % scan_block == 0) i = first_block_above(logits, i, bar);
        if (i == logits.size() || !(logits[i] > bar)) continue;
        if (heap.size() == count) {
            std::pop_heap(heap.begin(), heap.end());
            heap.pop_back();
        }
        heap.push_back({static_cast<Token>(i), logits[i]});
        std::push_heap(heap.begin(), heap.end());
        if (heap.size() == count) bar = heap.front().score;
    }
    std::sort_heap(heap.begin(), heap.end());
    return heap;
}

}  // namespace surefoot
