// Opens a GGUF file with llama.cpp, for a model of any kind. Only this folder's sources include it.
#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "base/error.h"
#include "model/model.h"

namespace surefoot {

struct Weights {
    std::shared_ptr<llama_model> handle;
    const kernels::InstructionSet* instruction_set = nullptr;  // null for llama.cpp's kernels
};

Weights load_weights(const std::filesystem::path& path, const ModelOptions& options, const LoadObserver& observer);
std::shared_ptr<llama_model> load_metadata(const std::filesystem::path& path);
std::shared_ptr<const Vocabulary> vocabulary_of(const std::shared_ptr<llama_model>& model,
                                                const std::filesystem::path& path);

Error load_error(ErrorCode code, const std::filesystem::path& path, std::string_view reason);

}  // namespace surefoot
