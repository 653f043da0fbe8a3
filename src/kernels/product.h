// Matrix products: splits one into tiles of tokens and panels of rows, and shares them among a team.
// Each output is summed from the first column to the last, whatever the batch, the team or the instruction set.
#pragma once

#include <cstddef>
#include <span>

#include "kernels/instruction_set.h"
#include "kernels/team.h"

namespace surefoot::kernels {

// The activations of a batch: a pointer to the columns of each token.
using Inputs = std::span<const float* const>;

// The strips that quantize() writes.
constexpr std::size_t strips_for(std::size_t columns, std::size_t tokens) { return columns / strip_columns * tokens; }

// Whether activations that were quantized for one format suit the other.
bool share_activations(WeightFormat a, WeightFormat b);

// Quantizes a batch for a product with `weights`. The team must pass a barrier before it multiplies.
void quantize(const InstructionSet& set, const PackedMatrix& weights, Inputs inputs, ActivationStrip* activations,
              const Team& team);

// These write weights.rows values for each token.
void multiply(const InstructionSet& set, const PackedMatrix& weights, const ActivationStrip* activations,
              std::size_t tokens, float* output, const Team& team);
void multiply(const InstructionSet& set, const DenseMatrix& weights, Inputs inputs, float* output, const Team& team);

}  // namespace surefoot::kernels
