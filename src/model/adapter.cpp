#include "model/adapter.h"

#include <llama-adapter.h>
#include <llama.h>

#include <utility>

#include "base/error.h"
#include "model/backend.h"

namespace surefoot {

Adapter::Adapter(std::shared_ptr<const Model> model, std::FILE* gguf, std::string identity)
    : model_(std::move(model)), identity_(std::move(identity)), handle_(nullptr, llama_adapter_lora_free) {
    take_backend_errors();
    if (std::fseek(gguf, 0, SEEK_SET) == 0)
        handle_.reset(llama_adapter_lora_init_from_file_ptr(model_->handle(), gguf));
    if (!handle_)
        throw Error(ErrorCode::InvalidModel, "it is no LoRA adapter for this model (" + take_backend_errors() + ")");
    if (handle_->ab_map.empty()) throw Error(ErrorCode::InvalidModel, "it has no LoRA weights");
    if (llama_adapter_get_alora_n_invocation_tokens(handle()) > 0)
        throw Error(ErrorCode::Unsupported, "it is an activated LoRA, which holds for only a part of the prompt");
    // Our kernels take only what is marked so, and ggml's would not be batch invariant.
    for (const auto& buffer : handle_->bufs)
        ggml_backend_buffer_set_usage(buffer.get(), GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
}

}  // namespace surefoot
