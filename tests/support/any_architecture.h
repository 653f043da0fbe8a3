// Writes a tiny model of any architecture that llama.cpp knows, by asking llama.cpp which tensors it would load.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include <ggml.h>

namespace surefoot::testing {

// A multi-token-prediction layer.
enum class TinyHead : std::uint8_t { None, Included, Alone, Stripped, Two };

// The matrices are random, and of `type` where their shape allows it. A model has experts if
// `experts` is set. Returns `path`, or throws std::runtime_error if the architecture needs more hyperparameters.
std::string write_architecture(const std::filesystem::path& path, const std::string& architecture, ggml_type type,
                               bool experts, TinyHead head = TinyHead::None);

}  // namespace surefoot::testing
