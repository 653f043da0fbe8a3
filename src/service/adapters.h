// LoRA adapters as users name them: a GGUF file or PEFT's folder, under a name that requests choose it by.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "model/adapter.h"

namespace surefoot {

struct AdapterSource {
    std::string name;
    std::filesystem::path path;
};

// Each is NAME=PATH, or a path, whose last part then is the name. Throws for a path that does not exist, and if two
// have the same name.
std::vector<AdapterSource> adapter_sources(const std::vector<std::string>& given);

// Throws an Error that names the adapter, and says why it does not fit.
std::shared_ptr<const Adapter> load_adapter(const std::shared_ptr<const Model>& model,
                                            const std::filesystem::path& path);

// Of the file, or of the folder's weights.
std::uint64_t adapter_bytes(const std::filesystem::path& path);

}  // namespace surefoot
