// Converts the folder of a LoRA adapter, as PEFT saves it, to the GGUF that llama.cpp loads.
#pragma once

#include <cstdio>
#include <filesystem>

#include "model/model.h"

namespace surefoot::hub {

// Throws Unsupported for a setting or a tensor that has no counterpart, and InvalidModel for a damaged folder.
void convert_peft(const std::filesystem::path& folder, const Model& base, std::FILE* out);

}  // namespace surefoot::hub
