#include "model/split.h"

#include <regex>
#include <string>

#include <fmt/core.h>

namespace surefoot {

std::vector<std::filesystem::path> parts_of(const std::filesystem::path& path) {
    const std::string name = path.filename().string();
    std::smatch match;
    if (!std::regex_match(name, match, std::regex(R"((.*)-00001-of-(\d{5})\.gguf)"))) return {path};
    std::vector<std::filesystem::path> parts{path};
    for (int part = 2; part <= std::stoi(match[2]); ++part)
        parts.push_back(path.parent_path() / fmt::format("{}-{:05}-of-{}.gguf", match.str(1), part, match.str(2)));
    return parts;
}

}  // namespace surefoot
