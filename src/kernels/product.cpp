#include "kernels/product.h"

#include <algorithm>

namespace surefoot::kernels {
namespace {

using Tile = Routing::Tile;

// The time of one panel of a tile, in tokens. Reading the weights takes as long as multiplying a few by them.
std::size_t panel_cost(const Tile& tile) { return std::max<std::size_t>(tile.rows, 3); }

// Calls work(tile, first, last, more) on runs that cover `items` items of each tile. `more` says that this thread goes
// on with the next tile. The arguments `from` and `to` count in costs.
template <class Cost, class Work>
void for_each_tile(std::span<const Tile> tiles, std::size_t items, const Cost& cost_of, std::size_t from,
                   std::size_t to, const Work& work) {
    std::size_t start = 0;
    for (const Tile& tile : tiles) {
        if (start >= to) break;
        const std::size_t cost = cost_of(tile);
        const std::size_t end = start + cost * items;
        if (end > from) {
            const std::size_t first = divide_up(std::max(from, start) - start, cost);
            const std::size_t last = divide_up(std::min(to, end) - start, cost);
            if (first < last) work(tile, first, last, to > end);
        }
        start = end;
    }
}

template <class Work>
void share_panels(const Routing& routing, std::size_t panels, const Team& team, const Work& work) {
    std::size_t total = 0;
    for (const Tile& tile : routing.tiles()) total += panel_cost(tile) * panels;
    team.parallel_for_ranges(total, panel_cost(routing.tiles().back()), [&](std::size_t from, std::size_t to) {
        for_each_tile(routing.tiles(), panels, panel_cost, from, to, work);
    });
}

std::size_t own_scratch_bytes(const QuantizedMatrix& weights) {
    return divide_up(weights.panel_bytes(), cache_line) * cache_line;
}

void multiply_unpacked(const InstructionSet& set, const ProductTile& tile, std::byte* scratch) {
    ProductTile one = tile;
    one.weights.data = scratch;
    one.weights.packed = true;
    one.first_panel = 0;
    one.last_panel = 1;
    one.next_weights = nullptr;
    for (std::size_t panel = tile.first_panel; panel < tile.last_panel; ++panel) {
        pack_panel(tile.weights, panel, scratch);
        one.weights.rows = tile.weights.rows - panel * panel_rows;
        one.output.data = tile.output.data + panel * panel_rows;
        set.multiply(one);
    }
}

}  // namespace

bool share_activations(WeightFormat a, WeightFormat b) {
    return traits_of(a).zero_point == traits_of(b).zero_point &&
           traits_of(a).scales_per_strip == traits_of(b).scales_per_strip;
}

void quantize(const InstructionSet& set, const QuantizedMatrix& weights, const Routing& routing,
              ActivationStrip* activations, const Team& team) {
    const std::size_t strips = weights.columns / strip_columns;
    const std::size_t total = strips * routing.inputs().size();
    for_each_tile(
        routing.tiles(), strips, [](const Tile& tile) { return tile.rows; }, total * team.index / team.size,
        total * (team.index + 1) / team.size,
        [&](const Tile& tile, std::size_t first, std::size_t last, bool /*more*/) {
            ActivationStrip* output = activations + tile.first_row * strips + first * tile.rows;
            for (const float* input : routing.inputs().subspan(tile.first_row, tile.rows)) {
                set.quantize(input + first * strip_columns, last - first, weights.format, output++, tile.rows);
            }
        });
}

std::size_t scratch_bytes(const QuantizedMatrix& weights, std::size_t threads) {
    return weights.packed ? 0 : own_scratch_bytes(weights) * threads + cache_line;
}

void multiply(const InstructionSet& set, const QuantizedMatrix& weights, const Routing& routing,
              const ActivationStrip* activations, float* output, void* scratch, const Team& team) {
    share_panels(
        routing, weights.panels(), team, [&](const Tile& tile, std::size_t first, std::size_t last, bool more) {
            const ProductTile product{.weights = weights.expert(tile.matrix),
                                      .first_panel = first,
                                      .last_panel = last,
                                      .next_weights = more ? weights.expert((&tile + 1)->matrix).data : nullptr,
                                      .activations = activations + tile.first_row * (weights.columns / strip_columns),
                                      .tokens = tile.rows,
                                      .output = {output, weights.rows, &routing.places()[tile.first_row]}};
            if (weights.packed) {
                set.multiply(product);
            } else {
                multiply_unpacked(set, product, aligned(scratch) + team.index * own_scratch_bytes(weights));
            }
        });
}

void multiply(const InstructionSet& set, const DenseMatrix& weights, const Routing& routing, float* output,
              const Team& team) {
    share_panels(routing, divide_up(weights.rows, panel_rows), team,
                 [&](const Tile& tile, std::size_t first, std::size_t last, bool /*more*/) {
                     set.multiply_dense({.weights = weights.expert(tile.matrix),
                                         .first_row = first * panel_rows,
                                         .last_row = std::min(weights.rows, last * panel_rows),
                                         .inputs = &routing.inputs()[tile.first_row],
                                         .tokens = tile.rows,
                                         .output = {output, weights.rows, &routing.places()[tile.first_row]}});
                 });
}

}  // namespace surefoot::kernels
