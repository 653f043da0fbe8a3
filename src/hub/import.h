// Converts a transformers checkpoint to a GGUF in one pass, a few rows at a time on each core, so that memory does
// not grow with the model and no unquantized copy is written.
#pragma once

#include <filesystem>
#include <memory>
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

    // Call it once. After an exception the file is incomplete and lacks its header; the caller removes it.
    void write(const std::filesystem::path& path, const std::string& title, const Quantization& quantization,
               const PullObserver& observer);

private:
    std::filesystem::path folder_;
    std::unique_ptr<gguf_context, void (*)(gguf_context*)> metadata_;
    Architecture model_;
};

}  // namespace surefoot::hub
