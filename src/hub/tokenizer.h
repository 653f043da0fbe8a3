// Translates a checkpoint's tokenizer and chat templates into GGUF metadata.
#pragma once

#include <cstdint>
#include <filesystem>

#include "hub/json_file.h"

struct gguf_context;

namespace surefoot::hub {

// `size` is the number of rows in the model's embedding; the vocabulary is padded to it. A malformed file may
// throw Json::exception.
void import_tokenizer(const std::filesystem::path& folder, const JsonFile& config, std::uint32_t size,
                      gguf_context* metadata);

}  // namespace surefoot::hub
