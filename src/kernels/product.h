// Matrix products: shares the tiles of a routing and the panels of its matrices among a team.
// Each output is summed from the first column to the last, whatever the batch, the team or the instruction set.
#pragma once

#include <cstddef>

#include "kernels/instruction_set.h"
#include "kernels/routing.h"
#include "kernels/team.h"

namespace surefoot::kernels {

// The room that quantize() and multiply() need.
constexpr std::size_t strips_for(std::size_t columns, std::size_t rows) {
    return columns / strip_columns * rows + most_group_tokens;
}

// Whether activations that were quantized for one format suit the other.
bool share_activations(WeightFormat a, WeightFormat b);

// Quantizes a batch for a product with `weights`. The team must pass a barrier before it multiplies.
void quantize(const InstructionSet& set, const QuantizedMatrix& weights, const Routing& routing,
              ActivationStrip* activations, const Team& team);

// Weights that are not packed are packed a panel at a time as they are used, which gives the same bits.
std::size_t scratch_bytes(const QuantizedMatrix& weights, std::size_t threads);

// These write weights.rows values for each row of the input. The whole team passes the same `scratch`.
void multiply(const InstructionSet& set, const QuantizedMatrix& weights, const Routing& routing,
              const ActivationStrip* activations, float* output, void* scratch, const Team& team);
void multiply(const InstructionSet& set, const DenseMatrix& weights, const Routing& routing, float* output,
              const Team& team);

}  // namespace surefoot::kernels
