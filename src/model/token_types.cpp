#include "model/token_types.h"

#include <ggml-backend.h>
#include <llama-model.h>

#include <algorithm>
#include <functional>

#include <fmt/core.h>

#include "base/error.h"
#include "kernels/instruction_set.h"
#include "kernels/weight_buffer.h"

namespace surefoot {
namespace {

std::vector<float> table_row(const ggml_tensor& table, std::size_t row, const kernels::InstructionSet* set) {
    std::vector<float> values(static_cast<std::size_t>(table.ne[0]));
    if (const auto matrix = kernels::quantized_matrix(table); matrix && matrix->packed) {
        set->read_row(*matrix, row, values.data());
    } else if (table.type == GGML_TYPE_F32) {
        ggml_backend_tensor_get(&table, values.data(), row * table.nb[1], table.nb[1]);
    } else {
        const ggml_to_float_t widen = ggml_get_type_traits(table.type)->to_float;
        if (widen == nullptr) {
            throw Error(ErrorCode::InvalidModel, fmt::format("{} has the type {}, which cannot hold embeddings",
                                                             table.name, ggml_type_name(table.type)));
        }
        std::vector<char> bytes(table.nb[1]);
        ggml_backend_tensor_get(&table, bytes.data(), row * bytes.size(), bytes.size());
        widen(bytes.data(), values.data(), table.ne[0]);
    }
    return values;
}

}  // namespace

std::vector<float> typed_embeddings(const llama_model& model, const kernels::InstructionSet* set,
                                    std::span<const EmbeddingInput* const> batch) {
    const bool has_pair = std::ranges::any_of(batch, &EmbeddingInput::second_segment);
    if (!has_pair || model.type_embd == nullptr || model.type_embd->ne[1] < 2) return {};
    std::vector<float> difference = table_row(*model.type_embd, 1, set);
    std::ranges::transform(difference, table_row(*model.type_embd, 0, set), difference.begin(), std::minus());

    std::vector<float> rows;
    for (const EmbeddingInput* input : batch) {
        for (std::size_t i = 0; i < input->tokens.size(); ++i) {
            std::vector<float> row = table_row(*model.tok_embd, static_cast<std::size_t>(input->tokens[i]), set);
            if (i + input->second_segment >= input->tokens.size())
                std::ranges::transform(row, difference, row.begin(), std::plus());
            rows.insert(rows.end(), row.begin(), row.end());
        }
    }
    return rows;
}

}  // namespace surefoot
