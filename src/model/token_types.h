// BERT adds one vector to the tokens of a pair's first text and another to those of its second. llama.cpp adds the
// first to all of them, so a pair goes in as vectors and not as tokens, with the difference added here.
#pragma once

#include <span>
#include <vector>

#include "model/embedding_tokenizer.h"

struct llama_model;

namespace surefoot {

namespace kernels {
struct InstructionSet;
}

// A row for each token of the batch. Empty if its tokens will do: there is no pair, or the model has only one type.
std::vector<float> typed_embeddings(const llama_model& model, const kernels::InstructionSet* set,
                                    std::span<const EmbeddingInput* const> batch);

}  // namespace surefoot
