// From a model's name to a Service or an Embedder, for every front end.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "engine/load.h"
#include "model/model.h"
#include "service/adapters.h"
#include "service/service.h"

namespace surefoot {

class Embedder;

struct ServiceOptions {
    std::string name;
    std::optional<std::string> draft;
    std::string chat_template;  // Jinja text; empty for the model's own
    ModelOptions model;
    LoadOptions engine;  // its draft is filled in from the name above
    // Gives the GGUF file for a name, and pulls it if need be.
    std::function<std::string(const std::string& name)> locate;
    std::function<void(const std::filesystem::path& file, float part)> loading;  // as LoadObserver; may be empty
    std::string alias;                // what clients call it; empty for its public_name()
    std::filesystem::path projector;  // empty for the model's own, if it has one
    std::vector<AdapterSource> adapters;
};

struct OpenedService {
    std::unique_ptr<Service> service;
    std::shared_ptr<const Model> model;
    std::filesystem::path file;
};

// Clients see it, and need not see this machine's folders.
std::string public_name(const std::string& name, const std::filesystem::path& file);

// The image encoder that the model in `file` gets; empty for none.
std::filesystem::path projector_of(const ServiceOptions& options, const std::filesystem::path& file);

// The model's options, with as many layers on GPUs and workers as those have room for.
ModelOptions placed_model(const ServiceOptions& options, const std::filesystem::path& file);

OpenedService open_service(ServiceOptions options);
// Of the engine's options it takes the threads and the context.
std::shared_ptr<Embedder> open_embedder(const ServiceOptions& options);

}  // namespace surefoot
