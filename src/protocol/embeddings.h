// The bodies of the requests for vectors and scores, and of their responses: OpenAI's /v1/embeddings, /v1/rerank as
// Cohere and Jina have it, and Ollama's two. A response is text, since a tree of a million numbers would be large.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "base/fields.h"
#include "service/embedder.h"

namespace surefoot {

inline constexpr std::size_t most_embedding_inputs = 2048;  // OpenAI's own limit

struct WireVectors {
    Embedder::Work work;
    std::function<std::string(const Vectors&)> response;
};

// Each throws Error, with the path of what is at fault.
WireVectors read_openai_embeddings(const Embedder& embedder, Fields& body);
WireVectors read_rerank(const Embedder& embedder, Fields& body);
WireVectors read_ollama_embed(const Embedder& embedder, Fields& body);
WireVectors read_ollama_embeddings(const Embedder& embedder, Fields& body);

}  // namespace surefoot
