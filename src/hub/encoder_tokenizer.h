// Translates the tokenizers that only encoders have into GGUF metadata: BERT's WordPiece and XLM-R's Unigram.
#pragma once

#include <cstdint>
#include <filesystem>

#include "hub/json_file.h"

struct gguf_context;

namespace surefoot::hub {

// `size` is as for import_tokenizer(), which it leaves RoBERTa's byte pairs to.
void import_encoder_tokenizer(const std::filesystem::path& folder, const JsonFile& config, std::uint32_t size,
                              gguf_context* metadata);

}  // namespace surefoot::hub
