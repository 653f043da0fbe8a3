// Turns what a user calls a model into a GGUF file on this machine. docs/models.md describes the names and the store.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace surefoot {

struct PullProgress {
    std::string_view action;  // "downloading", "checking", "importing" or "waiting for"
    std::string_view subject;
    std::uint64_t done = 0;   // bytes
    std::uint64_t total = 0;  // bytes; 0 if unknown
};

// An exception that it throws stops the pull and reaches the caller. What was downloaded is kept for the next pull.
using PullObserver = std::function<void(const PullProgress&)>;

// `name` is a file, a folder of safetensors with an optional :QUANT, OWNER/REPO[:QUANT] on Hugging Face, or a model
// that Ollama has. That and a file are used where they are. Anything else is downloaded or imported once, and after
// that needs no network. Several threads or processes may ask for the same model at once. Throws Error.
std::filesystem::path resolve_model(const std::string& name, const PullObserver& observer = {});

// The same, but it throws NotFound where that would download or import.
std::filesystem::path find_model(const std::string& name);

// The image encoder beside a GGUF. Empty if there is none, or if the folder has other models that it could belong to.
std::filesystem::path find_projector(const std::filesystem::path& model);

}  // namespace surefoot
