#include "base/folders.h"

#include <cstdlib>

namespace surefoot {
namespace {

namespace fs = std::filesystem;

fs::path own_folder(const char* variable, const char* below_home) {
    for (const fs::path& folder : {path_from({variable}, {}), below(first_of({"HOME"}), below_home)}) {
        if (folder.is_absolute()) return folder / "surefoot";
    }
    return {};
}

}  // namespace

std::string first_of(std::initializer_list<const char*> variables, const std::string& otherwise) {
    for (const char* variable : variables) {
        const char* value = std::getenv(variable);
        if (value != nullptr && *value != '\0') return value;
    }
    return otherwise;
}

fs::path with_home(const std::string& path) {
    return path.starts_with("~/") ? first_of({"HOME"}) + path.substr(1) : path;
}

fs::path path_from(std::initializer_list<const char*> variables, const fs::path& otherwise) {
    return with_home(first_of(variables, otherwise));
}

fs::path below(const fs::path& folder, const char* name) { return folder.empty() ? folder : folder / name; }

fs::path config_folder() { return own_folder("XDG_CONFIG_HOME", ".config"); }
fs::path data_folder() { return own_folder("XDG_DATA_HOME", ".local/share"); }

}  // namespace surefoot
