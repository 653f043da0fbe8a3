// Builds the table of one instruction set from the kernel templates.
#pragma once

#include <string_view>

#include "kernels/instruction_set.h"
#include "kernels/simd/attention_tile.h"
#include "kernels/simd/dense_tile.h"
#include "kernels/simd/product_tile.h"
#include "kernels/simd/row_function.h"

namespace surefoot::kernels::simd {

template <class Isa>
constexpr InstructionSet instantiate(std::string_view name) {
    return {.name = name,
            .quantize = quantize<Isa>,
            .multiply = multiply<Isa>,
            .multiply_dense = multiply_dense<Isa>,
            .read_row = read_row<Isa>,
            .compute_row = RowKernel<Isa>::compute,
            .attend = AttentionKernel<Isa>::attend,
            .merge = AttentionKernel<Isa>::merge,
            .normalize = AttentionKernel<Isa>::normalize};
}

}  // namespace surefoot::kernels::simd
