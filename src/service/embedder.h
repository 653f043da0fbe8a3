// A loaded embedding or reranking model, with a thread that runs the inputs of all requests in shared batches. Safe to
// share between threads.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include "model/embedding_model.h"

namespace surefoot {

struct EmbeddingRequest {
    std::vector<std::variant<std::string, Tokens>> inputs;
    std::string field = "input";            // what errors call them
    bool truncate = false;                  // or else an input that is too long is refused
    std::optional<std::size_t> max_tokens;  // a lower limit than the model's
    std::optional<std::size_t> dimensions;  // keeps the first so many
    std::optional<bool> normalize;          // by default as the model says
};

struct RerankRequest {
    std::string query;
    std::vector<std::string> documents;
    bool truncate = false;  // tokens then go from the end of the longer of the two
    std::optional<std::size_t> max_tokens;
    std::optional<std::size_t> max_document_tokens;  // each is first cut to this
};

// For a reranking, each row is one logit.
struct Vectors {
    std::size_t dimensions = 0;
    std::vector<float> values;
    std::size_t tokens = 0;  // that the model read

    std::size_t size() const { return values.size() / dimensions; }
    std::span<const float> operator[](std::size_t row) const { return {&values[row * dimensions], dimensions}; }
};

class Embedder {
public:
    // A request that has been checked and tokenized.
    struct Work {
        std::vector<EmbeddingInput> inputs;
        std::size_t dimensions = 1;
        bool normalize = false;
    };

    // Gets the number of inputs that are done. An exception that it throws cancels the rest and reaches the caller.
    using Observer = std::function<void(std::size_t done)>;

    Embedder(std::unique_ptr<EmbeddingModel> model, std::string name);
    Embedder(const Embedder&) = delete;
    Embedder& operator=(const Embedder&) = delete;
    ~Embedder();

    const std::string& name() const { return name_; }
    const EmbeddingModel::Shape& shape() const { return model_->shape(); }
    const EmbeddingTokenizer& tokenizer() const { return model_->tokenizer(); }

    // Both work on the caller's thread. They throw Error with the path of what is at fault: ContextOverflow for an
    // input that is too long, and Unsupported for a model of the other kind.
    Work prepare(const EmbeddingRequest& request) const;
    Work prepare(const RerankRequest& request) const;

    // Waits for the vectors, and meanwhile calls the observer twenty times a second. Throws Busy if too many wait.
    Vectors run(Work work, const Observer& observer = {});

private:
    struct Job;
    struct Place {
        std::shared_ptr<Job> job;
        std::size_t input;
    };

    void serve();
    bool run_batch();
    std::vector<Place> take_batch();

    std::unique_ptr<EmbeddingModel> model_;
    std::string name_;
    std::mutex mutex_;
    std::condition_variable arrived_;
    std::deque<std::shared_ptr<Job>> queue_;  // those with inputs that have not started, by their turn
    bool closing_ = false;
    std::thread thread_;
};

}  // namespace surefoot
