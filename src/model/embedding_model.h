// A model that makes one vector of each input, with its llama.cpp context. A reranker's vector is one logit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/embedding_tokenizer.h"
#include "model/footprint.h"
#include "model/kind.h"
#include "model/model.h"

struct llama_context;

namespace surefoot {

namespace kernels {
class Dispatcher;
}

// What an import keeps of sentence-transformers' settings, for which GGUF has no keys of its own.
inline constexpr const char* max_length_key = "surefoot.embedding.max_length";
inline constexpr const char* normalize_key = "surefoot.embedding.normalize";

struct EmbeddingOptions {
    ModelOptions model;
    int threads = 0;          // zero means usable_cores()
    std::size_t context = 0;  // the most tokens in one input, if the model allows more; zero means 8192
};

class EmbeddingModel {
public:
    struct Shape {
        ModelKind kind = ModelKind::Embedding;
        std::string architecture;
        std::string_view pooling;  // "mean", "cls", "last" or "rank"
        bool normalized = false;   // its vectors are meant to be scaled to length one, which run() does not do
        std::size_t dimensions = 0;
        std::size_t length = 0;  // the most tokens in one input
        // A batch is one input, or several within these.
        std::size_t batch_tokens = 0;
        std::size_t batch_inputs = 0;
    };

    // Throws as Model does, and Unsupported for a model that generates text. Without its weights, it cannot run().
    explicit EmbeddingModel(const std::filesystem::path& path, const EmbeddingOptions& options = {},
                            const LoadObserver& observer = {});

    // Any thread may call these two.
    const Shape& shape() const { return shape_; }
    const EmbeddingTokenizer& tokenizer() const { return *tokenizer_; }

    // Its parameters, quantization and memory.
    Footprint footprint() const;

    // The inputs' vectors, one after another.
    std::vector<float> run(std::span<const EmbeddingInput* const> batch);

private:
    class Rows;

    void read_shape(const std::filesystem::path& path, std::size_t context);
    void create_context();
    void check(std::span<const EmbeddingInput* const> batch) const;
    void pass(Rows& rows, std::size_t first, std::size_t count);

    Shape shape_;
    int threads_;
    bool chunked_ = false;  // it is causal and has a cache, so a long input can take several passes
    std::shared_ptr<llama_model> model_;
    const kernels::InstructionSet* instruction_set_ = nullptr;
    std::unique_ptr<const EmbeddingTokenizer> tokenizer_;
    std::shared_ptr<kernels::Dispatcher> dispatcher_;  // null with stock kernels; it outlives the context
    std::unique_ptr<llama_context, void (*)(llama_context*)> context_;
};

}  // namespace surefoot
