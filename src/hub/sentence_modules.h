// Reads how a checkpoint makes vectors or scores: the modules of sentence-transformers, or a cross-encoder's head.
#pragma once

#include <filesystem>
#include <string>

#include "hub/json_file.h"
#include "model/kind.h"

struct gguf_context;

namespace surefoot::hub {

// Every other pooling module is refused, so that the files to fetch are known beforehand.
inline constexpr const char* pooling_file = "1_Pooling/config.json";

ModelKind checkpoint_kind(const std::filesystem::path& folder, const JsonFile& config);

// Writes the pooling, the normalization and the longest input, after the tokenizer has been written. Throws Unsupported
// for a module or a setting that would change the vectors.
void import_sentence_modules(const std::filesystem::path& folder, ModelKind kind, const std::string& architecture,
                             gguf_context* metadata);

}  // namespace surefoot::hub
