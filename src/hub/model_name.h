// What a MODEL argument refers to.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace surefoot::hub {

struct ModelName {
    enum class Kind : std::uint8_t { File, Folder, Repository };

    Kind kind;
    std::string source;  // a file's path as given, a folder's absolute path, or OWNER/REPO
    std::string quant;   // in lower case; empty for the default. From a URL, it is a path in the repository.

    std::string spelled() const { return quant.empty() ? source : source + ":" + quant; }
};

// What exists on the disk wins over a repository of the same name. A name that can only be a path is a File or a
// Folder even if it does not exist. Throws InvalidInput for a name that can be neither.
ModelName parse_model_name(const std::string& text);

}  // namespace surefoot::hub
