// The models that Ollama has downloaded. They are read in place, and nothing in its folders is ever written.
//
//   ROOT/manifests/HOST/NAMESPACE/MODEL/TAG   JSON that lists a model's layers, each with a media type and a digest
//   ROOT/blobs/sha256-HEX                     a layer; the weights are a GGUF file
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace surefoot::hub {

struct OllamaModel {
    std::string name;  // as `ollama list` shows it
    std::filesystem::path weights;
    std::filesystem::path projector;  // empty if it reads no images
    std::uint64_t bytes = 0;
    std::string system;                           // for conversations that have no system message
    std::map<std::string, std::string> sampling;  // those of its parameters that are request fields too
    std::vector<std::string> unused;              // the rest of it, in words, such as "Go template"
    std::string fault;                            // why it cannot be used; empty if it can
};

// Sorted by name. From $OLLAMA_MODELS, or else from the user's folder and the system service's.
std::vector<OllamaModel> list_ollama_models();

// The one that a MODEL argument stands for, if any. A path that exists wins, and so does a model in surefoot's own
// store. Throws Error if it has a fault.
std::optional<OllamaModel> find_ollama_model(const std::string& name);

// Names its unused parts, and the sampling that applies only on request, in one warning.
void warn_of_unused(const OllamaModel& model);

}  // namespace surefoot::hub
