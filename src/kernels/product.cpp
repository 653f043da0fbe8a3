#include "kernels/product.h"

#include <algorithm>

namespace surefoot::kernels {
namespace {

// A grid that has `items` items in each tile of tokens. It hands out runs as work(first_token, tokens, first, last).
// The tiles are of equal size, so that a batch of 33 does not read all the weights again for one token.
class Tiling {
public:
    Tiling(std::size_t tokens, std::size_t items)
        : tokens_(tokens), tiles_(divide_up(tokens, tile_tokens)), items_(items) {}

    std::size_t size() const { return tiles_ * items_; }

    template <class Work>
    void visit(std::size_t first, std::size_t last, const Work& work) const {
        for_each_run(first, last, items_, [&](std::size_t tile, std::size_t from, std::size_t to) {
            work(start(tile), start(tile + 1) - start(tile), from, to);
        });
    }

    template <class Work>
    void share(const Team& team, const Work& work) const {
        team.parallel_for_ranges(size(), [&](std::size_t first, std::size_t last) { visit(first, last, work); });
    }

private:
    std::size_t start(std::size_t tile) const { return tile * tokens_ / tiles_; }

    std::size_t tokens_;
    std::size_t tiles_;
    std::size_t items_;
};

}  // namespace

bool share_activations(WeightFormat a, WeightFormat b) {
    return traits_of(a).zero_point == traits_of(b).zero_point &&
           traits_of(a).scales_per_strip == traits_of(b).scales_per_strip;
}

void quantize(const InstructionSet& set, const PackedMatrix& weights, Inputs inputs, ActivationStrip* activations,
              const Team& team) {
    const std::size_t strips = weights.columns / strip_columns;
    const Tiling tiling(inputs.size(), strips);
    tiling.visit(tiling.size() * team.index / team.size, tiling.size() * (team.index + 1) / team.size,
                 [&](std::size_t first_token, std::size_t tokens, std::size_t first, std::size_t last) {
                     ActivationStrip* output = activations + first_token * strips + first * tokens;
                     for (std::size_t token = 0; token < tokens; ++token) {
                         set.quantize(inputs[first_token + token] + first * strip_columns, last - first, weights.format,
                                      output + token, tokens);
                     }
                 });
}

void multiply(const InstructionSet& set, const PackedMatrix& weights, const ActivationStrip* activations,
              std::size_t tokens, float* output, const Team& team) {
    Tiling(tokens, weights.panels())
        .share(team, [&](std::size_t first_token, std::size_t count, std::size_t first, std::size_t last) {
            set.multiply({.weights = &weights,
                          .first_panel = first,
                          .last_panel = last,
                          .activations = activations + strips_for(weights.columns, first_token),
                          .tokens = count,
                          .output = output + first_token * weights.rows});
        });
}

void multiply(const InstructionSet& set, const DenseMatrix& weights, Inputs inputs, float* output, const Team& team) {
    Tiling(inputs.size(), divide_up(weights.rows, panel_rows))
        .share(team, [&](std::size_t first_token, std::size_t count, std::size_t first, std::size_t last) {
            set.multiply_dense({.weights = &weights,
                                .first_row = first * panel_rows,
                                .last_row = std::min(weights.rows, last * panel_rows),
                                .inputs = inputs.data() + first_token,
                                .tokens = count,
                                .output = output + first_token * weights.rows});
        });
}

}  // namespace surefoot::kernels
