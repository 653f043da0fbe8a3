// Reads the image encoder of Idefics3 and SmolVLM: SigLIP, whose patches are merged and projected for the text model.
#pragma once

#include <filesystem>

#include "hub/architecture.h"

namespace surefoot::hub {

// If so, the text model's settings are under "text_config".
bool has_vision(const JsonFile& config);

// As read_architecture(), for the file that llama.cpp calls mmproj.
Architecture read_vision(const std::filesystem::path& folder, const JsonFile& config, gguf_context* metadata);

}  // namespace surefoot::hub
