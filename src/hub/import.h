// Converts a transformers checkpoint to a GGUF, and to a second for its image encoder if it has one.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hub/architecture.h"
#include "hub/hub.h"
#include "hub/quantization.h"

namespace surefoot::hub {

// The files besides the weights that an import reads where they exist.
const std::vector<std::string>& description_files();

// For the checkpoint in `folder`, where its name asks for none.
std::string_view default_quantization(const std::filesystem::path& folder);

class Import {
public:
    // Reads only the description files, and throws if they describe a model that cannot be imported.
    explicit Import(std::filesystem::path folder);

    // Call it once. Returns the names of the files, the model's first. After an exception the caller removes them.
    std::vector<std::string> write(const std::filesystem::path& folder, const std::string& title,
                                   const Quantization& quantization, const PullObserver& observer);

private:
    std::filesystem::path folder_;
    std::unique_ptr<gguf_context, void (*)(gguf_context*)> metadata_;
    Architecture model_;
    std::unique_ptr<gguf_context, void (*)(gguf_context*)> projector_metadata_;
    std::optional<Architecture> projector_;
};

}  // namespace surefoot::hub
