// Writes a checkpoint's tensors into a GGUF in one pass, a few rows at a time on each core, so that memory does not
// grow with the model and no unquantized copy is written.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string_view>

#include "hub/architecture.h"
#include "hub/hub.h"

struct ggml_tensor;

namespace surefoot::hub {

// The source row that becomes `row`, where a head's two halves are interleaved.
std::int64_t rotary_source(std::int64_t row, std::int64_t head_size);

// Gets the GGUF's tensors as F32, and sets their types.
using TypeAssigner = std::function<void(std::span<ggml_tensor* const>)>;

// After an exception the file is incomplete and lacks its header.
void write_gguf(const std::filesystem::path& path, const Architecture& model, const Safetensors& weights,
                gguf_context* metadata, const TypeAssigner& assign_types, std::string_view subject,
                const PullObserver& observer);

}  // namespace surefoot::hub
