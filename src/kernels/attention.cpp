#include "kernels/attention.h"

#include <algorithm>
#include <limits>

namespace surefoot::kernels {
namespace {

// Past these sizes, taking all heads of a span together and keeping its partial softmaxes costs more than it gains.
constexpr std::size_t most_span_rows = 512;
constexpr std::size_t most_kept_floats = std::size_t{1} << 22;

// Where the parts of the scratch lie, in floats: first each thread's own, then the partials that the team shares.
struct ScratchLayout {
    ScratchLayout(const Attention& attention, std::size_t threads) {
        const AttentionPlan& plan = *attention.plan;
        const std::size_t partial = partial_floats(attention.values.width);
        const std::size_t head_rows = plan.blocks.front().tokens * (attention.query_heads / attention.cache_heads);
        const std::size_t all_rows = head_rows * attention.cache_heads;
        const std::size_t kept = plan.tokens_before.back() * attention.query_heads * partial;
        by_span = plan.blocks.size() == 1 && all_rows <= most_span_rows && kept <= most_kept_floats;
        const std::size_t rows = by_span ? all_rows : head_rows;
        scores = padded(rows * attention.keys.width);
        cells = scores + rows * segment_positions;
        partials = cells + cell_floats(attention.keys.width, attention.values.width);
        totals = partials + head_rows * partial;
        per_thread = totals + head_rows * partial;
        size = per_thread * threads + (by_span ? kept : 0);
    }

    bool by_span;
    std::size_t scores, cells, partials, totals, per_thread, size;  // the queries come first
};

// One thread's part in one attention operation.
class Worker {
public:
    Worker(const InstructionSet& set, const Attention& attention, float* scratch, const Team& team)
        : set_(set),
          attention_(attention),
          plan_(*attention.plan),
          team_(team),
          layout_(attention, team.size),
          group_(attention.query_heads / attention.cache_heads),
          partial_(partial_floats(attention.values.width)),
          own_(scratch + team.index * layout_.per_thread),
          kept_(scratch + team.size * layout_.per_thread) {}

    void run() const { layout_.by_span ? run_by_span() : run_by_block(); }

private:
    // A small batch has too few heads to occupy a team, and is bound by memory. So the threads divide the context
    // too, read all heads of a cell together, and merge afterwards.
    void run_by_span() const {
        const std::size_t heads = attention_.cache_heads;
        team_.parallel_for_ranges(plan_.spans.size() * heads, 1, [&](std::size_t first, std::size_t last) {
            for_each_run(first, last, heads, [&](std::size_t span, std::size_t first_head, std::size_t last_head) {
                const bool more = (span + 1) * heads < last && first_head == 0;
                attend_span(span, more, first_head, last_head, kept(span, first_head));
            });
        });
        team_.barrier();
        for (std::size_t head = team_.index; head < heads; head += team_.size) {
            merge_block(plan_.blocks.front(), head, [&](std::size_t span) { return kept(span, head); });
        }
    }

    void run_by_block() const {
        const std::size_t blocks = plan_.blocks.size();
        team_.parallel_for(blocks * attention_.cache_heads, [&](std::size_t item) {
            const std::size_t head = item / blocks;
            // Later blocks see more of a prompt, and long tasks should start first.
            const AttentionBlock& block = plan_.blocks[blocks - 1 - item % blocks];
            merge_block(block, head, [&](std::size_t span) {
                attend_span(span, span + 1 < block.first_span + block.spans, head, head + 1, own_ + layout_.partials);
                return own_ + layout_.partials;
            });
        });
    }

    float* kept(std::size_t span, std::size_t head) const {
        const std::size_t token = plan_.tokens_before[span] * attention_.cache_heads + head * plan_.spans[span].tokens;
        return kept_ + token * group_ * partial_;
    }

    // `more` says that this thread will next take the same heads of the following span.
    void attend_span(std::size_t index, bool more, std::size_t first_head, std::size_t last_head,
                     float* partials) const {
        const AttentionSpan& span = plan_.spans[index];
        CacheView keys = attention_.keys;
        CacheView values = attention_.values;
        keys.data += first_head * keys.head_stride;
        values.data += first_head * values.head_stride;
        float* row = own_;
        for (std::size_t head = first_head; head < last_head; ++head) {
            for (std::size_t token = span.first_token; token < span.first_token + span.tokens; ++token) {
                const float* queries = attention_.queries + token * attention_.query_token_stride;
                for (std::size_t query = head * group_; query < (head + 1) * group_; ++query) {
                    row = std::copy_n(queries + query * attention_.query_head_stride, keys.width, row);
                }
            }
        }
        set_.attend({.span = &span,
                     .next_span = more ? &span + 1 : nullptr,
                     .visible = &plan_.visible[span.first_token],
                     .cache_heads = last_head - first_head,
                     .group = group_,
                     .queries = own_,
                     .keys = keys,
                     .values = values,
                     .scale = attention_.scale,
                     .softcap = attention_.softcap,
                     .scores = own_ + layout_.scores,
                     .cells = own_ + layout_.cells,
                     .partials = partials});
    }

    // Merges partials_of(span) over the block's spans, and writes the result.
    template <class Partials>
    void merge_block(const AttentionBlock& block, std::size_t head, const Partials& partials_of) const {
        const std::size_t width = attention_.values.width;
        float* totals = own_ + layout_.totals;
        std::fill_n(totals, block.tokens * group_ * partial_, 0.0F);
        for (std::size_t row = 0; row < block.tokens * group_; ++row) {
            float* total = totals + row * partial_;
            const bool sink = attention_.sinks != nullptr;
            total[partial_peak] =
                sink ? attention_.sinks[head * group_ + row % group_] : -std::numeric_limits<float>::infinity();
            total[partial_weight] = sink ? 1 : 0;
        }
        for (std::size_t index = block.first_span; index < block.first_span + block.spans; ++index) {
            const AttentionSpan& span = plan_.spans[index];
            set_.merge(partials_of(index), span.tokens * group_, width,
                       totals + (span.first_token - block.first_token) * group_ * partial_);
        }
        for (std::size_t token = 0; token < block.tokens; ++token) {
            set_.normalize(
                totals + token * group_ * partial_, group_, width,
                attention_.output + ((block.first_token + token) * attention_.query_heads + head * group_) * width);
        }
    }

    const InstructionSet& set_;
    const Attention& attention_;
    const AttentionPlan& plan_;
    const Team& team_;
    ScratchLayout layout_;
    std::size_t group_;    // the query heads that share a cache head
    std::size_t partial_;  // the floats in a partial softmax
    float* own_;
    float* kept_;
};

}  // namespace

std::size_t scratch_bytes(const Attention& attention, std::size_t threads) {
    return ScratchLayout(attention, threads).size * sizeof(float) + cache_line;
}

void attend(const InstructionSet& set, const Attention& attention, void* scratch, const Team& team) {
    Worker(set, attention, reinterpret_cast<float*>(aligned(scratch)), team).run();
}

}  // namespace surefoot::kernels
