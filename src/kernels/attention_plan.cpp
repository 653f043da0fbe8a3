#include "kernels/attention_plan.h"

#include <algorithm>
#include <limits>

namespace surefoot::kernels {
namespace {

constexpr std::uint32_t no_cell = std::numeric_limits<std::uint32_t>::max();
constexpr std::size_t no_span = std::numeric_limits<std::size_t>::max();

class PlanBuilder {
public:
    explicit PlanBuilder(std::span<const std::int32_t> positions) : positions_(positions) {
        const std::int32_t newest = positions.empty() ? 0 : std::max(0, std::ranges::max(positions));
        cell_at_.resize(static_cast<std::size_t>(newest) + 1, no_cell);
        open_span_.resize(cell_at_.size() / segment_positions + 1);
    }

    bool add_token(const std::uint16_t* mask) {
        const std::optional<PositionRange> visible = read_mask(mask);
        if (!visible) return false;
        const std::size_t token = plan_.visible.size();
        plan_.visible.push_back(*visible);
        if (token % block_tokens == 0) {
            plan_.blocks.push_back({.first_token = token, .first_span = plan_.spans.size()});
            std::ranges::fill(open_span_, no_span);
        }
        for (std::size_t first = visible->first; first < visible->last;) {
            const std::size_t last = std::min(visible->last, (first / segment_positions + 1) * segment_positions);
            add_to_span(token, {first, last});
            first = last;
        }
        std::fill(cell_at_.data() + visible->first, cell_at_.data() + visible->last, no_cell);
        AttentionBlock& block = plan_.blocks.back();
        ++block.tokens;
        block.spans = plan_.spans.size() - block.first_span;
        return true;
    }

    AttentionPlan finish() {
        for (const AttentionBlock& block : plan_.blocks) {
            std::ranges::sort(std::span(plan_.spans).subspan(block.first_span, block.spans), {},
                              [](const AttentionSpan& span) { return span.seen.first; });
        }
        plan_.tokens_before.push_back(0);
        for (const AttentionSpan& span : plan_.spans) {
            plan_.tokens_before.push_back(plan_.tokens_before.back() + span.tokens);
        }
        return std::move(plan_);
    }

private:
    // Fills cell_at_ over the range that it returns.
    std::optional<PositionRange> read_mask(const std::uint16_t* mask) {
        PositionRange range{.first = cell_at_.size(), .last = 0};
        std::size_t count = 0;
        for (std::size_t cell = 0; cell < positions_.size(); ++cell) {
            if (mask[cell] == AttentionMask::hidden) continue;
            if (mask[cell] != 0 || positions_[cell] < 0) return std::nullopt;
            const auto position = static_cast<std::size_t>(positions_[cell]);
            if (cell_at_[position] != no_cell) return std::nullopt;
            cell_at_[position] = static_cast<std::uint32_t>(cell);
            range = {std::min(range.first, position), std::max(range.last, position + 1)};
            ++count;
        }
        if (count == 0 || count != range.last - range.first) return std::nullopt;
        return range;
    }

    bool can_join(const AttentionSpan& span, std::size_t token, PositionRange range) const {
        const std::size_t first = std::max(range.first, span.seen.first);
        const std::size_t last = std::min(range.last, span.seen.last);
        return span.first_token + span.tokens == token && first < last &&
               std::equal(cell_at_.data() + first, cell_at_.data() + last, &span.cells[first % segment_positions]);
    }

    void add_to_span(std::size_t token, PositionRange range) {
        std::size_t& open = open_span_[range.first / segment_positions];
        if (open == no_span || !can_join(plan_.spans[open], token, range)) {
            open = plan_.spans.size();
            plan_.spans.push_back({.first_token = token, .seen = range});
            plan_.spans.back().cells.fill(cell_at_[range.first]);
        }
        AttentionSpan& span = plan_.spans[open];
        ++span.tokens;
        span.seen = {std::min(span.seen.first, range.first), std::max(span.seen.last, range.last)};
        std::copy(cell_at_.data() + range.first, cell_at_.data() + range.last,
                  &span.cells[range.first % segment_positions]);
    }

    std::span<const std::int32_t> positions_;
    std::vector<std::uint32_t> cell_at_;  // by position, for the token being added
    std::vector<std::size_t> open_span_;  // by segment, the latest span of this block
    AttentionPlan plan_;
};

}  // namespace

std::optional<AttentionPlan> plan_attention(const AttentionMask& mask, std::span<const std::int32_t> positions) {
    PlanBuilder builder(positions);
    for (std::size_t token = 0; token < mask.tokens; ++token) {
        if (!builder.add_token(mask.data + token * mask.stride)) return std::nullopt;
    }
    return builder.finish();
}

}  // namespace surefoot::kernels
