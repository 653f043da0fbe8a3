// The files of a model that is split into parts.
#pragma once

#include <filesystem>
#include <vector>

namespace surefoot {

// All parts that NAME-00001-of-0000N.gguf stands for, whether or not they exist. Any other path is its only part.
std::vector<std::filesystem::path> parts_of(const std::filesystem::path& path);

}  // namespace surefoot
