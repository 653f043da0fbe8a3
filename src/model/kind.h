// What a model is for: text, vectors or scores.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace surefoot {

enum class ModelKind : std::uint8_t { Generation, Embedding, Reranking };

// Reads only the file's header. One that cannot be read counts as Generation, and loading it says what is wrong.
ModelKind kind_of(const std::filesystem::path& path);

// "generation", "embedding" or "reranking".
std::string_view name_of(ModelKind kind);

// For an error: what follows "it is" when a model of this kind is used as another.
std::string wrong_kind(ModelKind kind, ModelKind wanted);

}  // namespace surefoot
