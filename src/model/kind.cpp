#include "model/kind.h"

#include <ggml-cpp.h>
#include <llama.h>

#include <array>
#include <system_error>

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "model/backend.h"

namespace surefoot {
namespace {

struct KindWords {
    std::string_view name;
    std::string_view noun;
    std::string_view verb;
    std::string_view example;
};

const KindWords& words_for(ModelKind kind) {
    static constexpr std::array<KindWords, 3> words{{
        {"generation", "a language model", "generate text", "ibm-granite/granite-4.0-350m"},
        {"embedding", "an embedding model", "embed text", "sentence-transformers/all-MiniLM-L6-v2"},
        {"reranking", "a reranking model", "rerank documents", "cross-encoder/ms-marco-MiniLM-L6-v2"},
    }};
    return words.at(static_cast<std::size_t>(kind));
}

}  // namespace

ModelKind kind_of(const std::filesystem::path& path) try {
    start_backend();
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored)) return ModelKind::Generation;
    const gguf_context_ptr file(gguf_init_from_file(path.c_str(), {.no_alloc = true, .ctx = nullptr}));
    const std::int64_t name_key = file ? gguf_find_key(file.get(), "general.architecture") : -1;
    if (name_key < 0) return ModelKind::Generation;
    const std::string architecture = gguf_get_val_str(file.get(), name_key);

    const std::int64_t pooling_key = gguf_find_key(file.get(), (architecture + ".pooling_type").c_str());
    switch (pooling_key < 0 ? 0 : gguf_get_val_u32(file.get(), pooling_key)) {
        case LLAMA_POOLING_TYPE_MEAN:
        case LLAMA_POOLING_TYPE_CLS:
        case LLAMA_POOLING_TYPE_LAST: return ModelKind::Embedding;
        case LLAMA_POOLING_TYPE_RANK: return ModelKind::Reranking;
        default: break;
    }
    // llama.cpp's converter names a pooling only where sentence-transformers does, so not for most cross-encoders.
    if (!contains(architecture, "bert")) return ModelKind::Generation;
    const bool classifies =
        gguf_find_tensor(file.get(), "cls.weight") >= 0 || gguf_find_tensor(file.get(), "cls.output.weight") >= 0;
    return classifies ? ModelKind::Reranking : ModelKind::Embedding;
} catch (const Error&) {
    return ModelKind::Generation;  // a key has the wrong type
}

std::string_view name_of(ModelKind kind) { return words_for(kind).name; }

std::string wrong_kind(ModelKind kind, ModelKind wanted) {
    const KindWords& other = words_for(wanted);
    return fmt::format("{}, which does not {}; for that, use {} such as {}", words_for(kind).noun, other.verb,
                       other.noun, other.example);
}

}  // namespace surefoot
