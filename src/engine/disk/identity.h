// What tells one model's weights, and one build of surefoot, from another. Both are bytes for a hash, and cheap to
// find.
#pragma once

#include <filesystem>
#include <string>

namespace surefoot::disk {

// Of a GGUF file, with its other parts if it is split. Any write changes it, since the time of a file's last change of
// status cannot be set back. So does a copy. What cannot be read is left out, for the model's load to report.
std::string weights_identity(const std::filesystem::path& file);

// Of surefoot, which holds llama.cpp, and of the C library's mathematics. Throws Unsupported if there is no telling.
std::string build_identity();

}  // namespace surefoot::disk
