// Times each kernel on one thread, on the shapes of SmolLM2 135M and 1.7B. Weights and caches rotate through a pool
// that no processor cache holds, as they do in a real step.
#include <sys/mman.h>

#include <cstring>
#include <numeric>
#include <vector>

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "kernels/attention.h"
#include "kernels/product.h"

namespace surefoot::kernels {
namespace {

constexpr std::size_t pool_bytes = std::size_t{512} << 20;

// The next `bytes` of the pool. The kernels' time does not depend on the values, as long as they are normal numbers.
std::byte* cold_memory(std::size_t bytes) {
    static std::byte* const pool = [] {
        void* memory = mmap(nullptr, pool_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
#ifdef MADV_HUGEPAGE
        madvise(memory, pool_bytes, MADV_HUGEPAGE);
#endif
        return static_cast<std::byte*>(std::memset(memory, 0x2C, pool_bytes));
    }();
    static std::size_t used = 0;
    if (used + bytes > pool_bytes) used = 0;
    std::byte* start = pool + used;
    used += divide_up(bytes, cache_line) * cache_line;
    return start;
}

void report(benchmark::State& state, std::size_t bytes, std::size_t multiplies) {
    state.counters["bytes"] = {static_cast<double>(bytes), benchmark::Counter::kIsIterationInvariantRate};
    state.counters["multiplies"] = {static_cast<double>(multiplies), benchmark::Counter::kIsIterationInvariantRate};
}

void time_product(benchmark::State& state, const InstructionSet* set, QuantizedMatrix matrix) {
    const auto tokens = static_cast<std::size_t>(state.range(0));
    const std::vector<float> input(tokens * matrix.columns, 0.5F);
    std::vector<const float*> rows(tokens);
    for (std::size_t token = 0; token < tokens; ++token) rows[token] = &input[token * matrix.columns];
    std::vector<ActivationStrip> activations(strips_for(matrix.columns, tokens));
    std::vector<float> output(tokens * matrix.rows);
    Routing routing;
    routing.in_order(rows);
    cold_memory(0);
    for ([[maybe_unused]] auto iteration : state) {
        matrix.data = cold_memory(matrix.bytes());
        quantize(*set, matrix, routing, activations.data(), Team{});
        multiply(*set, matrix, routing, activations.data(), output.data(), nullptr, Team{});
    }
    report(state, matrix.bytes(), tokens * matrix.rows * matrix.columns);
}

void time_attention(benchmark::State& state, const InstructionSet* set, std::size_t query_heads,
                    std::size_t cache_heads) {
    constexpr std::size_t width = 64;
    const auto tokens = static_cast<std::size_t>(state.range(1));
    const std::size_t cells = static_cast<std::size_t>(state.range(0)) + tokens;
    std::vector<std::int32_t> positions(cells);
    std::iota(positions.begin(), positions.end(), 0);
    std::vector<std::uint16_t> mask(tokens * cells, AttentionMask::hidden);
    for (std::size_t token = 0; token < tokens; ++token)
        std::fill_n(&mask[token * cells], cells - tokens + token + 1, 0);
    const AttentionPlan plan = plan_attention({mask.data(), tokens, cells}, positions).value();
    const std::vector<float> queries(tokens * query_heads * width, 0.5F);
    std::vector<float> output(queries.size());
    const CacheView cache{nullptr, 2 * cache_heads * width, 2 * width, width};
    Attention attention{.plan = &plan,
                        .query_heads = query_heads,
                        .cache_heads = cache_heads,
                        .queries = queries.data(),
                        .query_token_stride = query_heads * width,
                        .query_head_stride = width,
                        .keys = cache,
                        .values = cache,
                        .output = output.data()};
    std::vector<std::byte> scratch(scratch_bytes(attention, 1));
    cold_memory(0);
    for ([[maybe_unused]] auto iteration : state) {
        attention.keys.data = cold_memory(cells * cache.cell_stride);
        attention.values.data = cold_memory(cells * cache.cell_stride);
        attend(*set, attention, scratch.data(), Team{});
    }
    report(state, 2 * cells * cache.cell_stride, 2 * (cells - tokens / 2) * queries.size());
}

void register_benchmarks(const InstructionSet* set) {
    const std::vector<std::int64_t> batches{1, 2, 4, 8, 16, 256};
    const std::vector<std::pair<std::size_t, std::size_t>> shapes{{192, 576},   {576, 576},   {1536, 576},
                                                                  {576, 1536},  {49152, 576}, {2048, 2048},
                                                                  {8192, 2048}, {2048, 8192}, {49152, 2048}};
    for (std::size_t format = 0; format < format_traits.size(); ++format) {
        for (const auto& [rows, columns] : shapes) {
            if (columns % format_traits[format].block_columns != 0) continue;
            const std::string name = fmt::format("{}/{}/{}x{}", set->name, format_traits[format].name, rows, columns);
            benchmark::RegisterBenchmark(name.c_str(), time_product, set,
                                         QuantizedMatrix{static_cast<WeightFormat>(format), rows, columns})
                ->ArgsProduct({batches})
                ->Unit(benchmark::kMicrosecond);
        }
    }
    for (const auto& [query_heads, cache_heads] : {std::pair{9, 3}, {32, 32}}) {
        const std::string name = fmt::format("{}/attention/{}on{}", set->name, query_heads, cache_heads);
        benchmark::RegisterBenchmark(name.c_str(), time_attention, set, query_heads, cache_heads)
            ->ArgsProduct({{256, 2500}, batches})
            ->Unit(benchmark::kMicrosecond);
    }
}

}  // namespace
}  // namespace surefoot::kernels

int main(int argc, char** argv) {
    benchmark::Initialize(&argc, argv);
    if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
    for (const auto* set : surefoot::kernels::supported_instruction_sets()) surefoot::kernels::register_benchmarks(set);
    benchmark::RunSpecifiedBenchmarks();
}
