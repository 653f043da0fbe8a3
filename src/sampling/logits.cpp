#include "sampling/logits.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "base/error.h"
#include "sampling/logits_processor.h"

namespace surefoot {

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
    // The compiler may not reorder a floating-point reduction, so the lanes are spelled out.
    using Lanes = float __attribute__((vector_size(16)));
    constexpr std::size_t stride = 16;
    std::array<Lanes, 4> best{};
    best.fill(Lanes{masked, masked, masked, masked});
    std::size_t at = 0;
    for (; at + stride <= logits.size(); at += stride) {
        for (std::size_t i = 0; i < best.size(); ++i) {
            Lanes next;
            std::memcpy(&next, &logits[at + 4 * i], sizeof next);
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
    double sum = 0;
    for (const float logit : logits) {
        if (logit >= negligible) sum += std::exp(logit - top);
    }
    return top + static_cast<float>(std::log(sum));
}

std::vector<ScoredToken> best_tokens(std::span<const float> logits, std::size_t count) {
    std::vector<ScoredToken> heap;  // its front is the worst of the best
    float bar = masked;
    for (std::size_t i = 0; i < logits.size() && count > 0; ++i) {
        if (!(logits[i] > bar)) continue;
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
