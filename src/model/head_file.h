// What a file's header says of its multi-token-prediction layer.
#pragma once

#include <array>
#include <filesystem>
#include <string_view>

namespace surefoot {

// The tests run each of these. llama.cpp fails on some heads that it loads, and has no way to ask which.
inline constexpr std::array<std::string_view, 5> head_architectures{"deepseek2", "glm4moe", "qwen35", "qwen35moe",
                                                                    "qwen3next"};

struct HeadInFile {
    bool alone = false;   // the file has a head, and none of the layers of the model that it belongs to
    bool usable = false;  // it is a single layer, of one of those architectures
};

// A file that cannot be read has none.
HeadInFile head_in(const std::filesystem::path& path);

}  // namespace surefoot
