// The weights and metadata of a GGUF file. Immutable, and safe to share between threads and contexts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/description.h"
#include "model/devices.h"
#include "model/vocabulary.h"

struct llama_model;

namespace surefoot {

namespace kernels {
struct InstructionSet;
}

enum class Kernels : std::uint8_t {
    Auto,   // surefoot's own wherever they apply
    Stock,  // llama.cpp's
};

struct ModelOptions {
    Kernels kernels = Kernels::Auto;
    std::optional<int> gpu_layers;        // on GPUs and workers; by default all, if there are any. See fit_layers().
    bool weights = true;                  // without them, the model is good only for measure_footprint()
    bool prediction_head = false;         // whether to load one, if the file has one that is usable
    std::optional<std::uint64_t> memory;  // the bytes that the weights may take; by default, most of what is available
    std::vector<WorkerAddress> workers{};

    // For a small model, whose passes would mostly wait for the network.
    ModelOptions without_workers() const;
};

// Gets the part of the weights that has been read, from zero to one. An exception that it throws stops the load and
// reaches the caller.
using LoadObserver = std::function<void(float)>;

class Model {
public:
    // Throws NotFound or InvalidModel, or Unsupported for a model that does not generate text.
    explicit Model(const std::filesystem::path& path, const ModelOptions& options = {},
                   const LoadObserver& observer = {});

    const std::shared_ptr<const Vocabulary>& vocabulary() const { return vocabulary_; }
    ModelDescription description() const;
    // The metadata value under `key`, such as "tokenizer.chat_template", or an empty string.
    std::string metadata(const std::string& key) const;
    // The number of positions that it was trained on.
    std::size_t trained_length() const;

    std::size_t head_size() const;
    bool has_tensor(const std::string& name) const;

    // Whether a multi-token-prediction layer was loaded, and whether the file has no other layers.
    bool has_prediction_head() const { return options_.prediction_head; }
    bool is_only_a_head() const;
    // The floats in the hidden state that such a layer takes.
    std::size_t hidden_width() const;

    const ModelOptions& options() const { return options_; }
    // Null when the model runs on llama.cpp's kernels.
    const kernels::InstructionSet* instruction_set() const { return instruction_set_; }
    llama_model* handle() const { return handle_.get(); }

private:
    ModelOptions options_;
    const kernels::InstructionSet* instruction_set_ = nullptr;
    std::shared_ptr<llama_model> handle_;
    std::shared_ptr<const Vocabulary> vocabulary_;
};

// These read no weights, so a file that holds only a vocabulary will do. They throw as Model's constructor does.
ModelDescription describe_model(const std::filesystem::path& path);
std::shared_ptr<const Vocabulary> load_vocabulary(const std::filesystem::path& path);
// Every value that is not an array, as text.
std::map<std::string, std::string> metadata_of(const std::filesystem::path& path);

}  // namespace surefoot
