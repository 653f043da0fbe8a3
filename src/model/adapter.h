// A LoRA adapter of a model. Immutable. Load and free a model's adapters only while none of its contexts exists.
#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "model/model.h"

struct llama_adapter_lora;

namespace surefoot {

class Adapter {
public:
    // `gguf` is read from its start. `identity` differs whenever the weights do. Throws InvalidModel, or Unsupported,
    // with a message that says why the adapter does not fit.
    Adapter(std::shared_ptr<const Model> model, std::FILE* gguf, std::string identity);

    const std::string& identity() const { return identity_; }
    llama_adapter_lora* handle() const { return handle_.get(); }

private:
    std::shared_ptr<const Model> model_;
    std::string identity_;
    std::unique_ptr<llama_adapter_lora, void (*)(llama_adapter_lora*)> handle_;
};

}  // namespace surefoot
