// Embedder::prepare: checks a request, tokenizes it, and refuses or cuts what is too long.
#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/error.h"
#include "service/embedder.h"

namespace surefoot {
namespace {

using TextStart = EmbeddingTokenizer::Start;

void require_kind(const Embedder& embedder, ModelKind wanted) {
    const ModelKind kind = embedder.shape().kind;
    if (kind != wanted)
        throw Error(ErrorCode::Unsupported, embedder.name() + " is " + wrong_kind(kind, wanted), "model");
}

// The tokens that one input may have, and those of them that are left for text.
struct InputLimit {
    InputLimit(std::size_t length, std::optional<std::size_t> asked, std::size_t frame)
        : tokens(std::max(std::min(length, asked.value_or(length)), frame + 1)), text(tokens - frame) {}

    [[noreturn]] void refuse(const std::string& path, const char* with, std::size_t text_tokens, bool whole) const {
        const std::size_t count = text_tokens + tokens - text;
        throw Error(ErrorCode::ContextOverflow,
                    mention(path) +
                        fmt::format(" has {}{} tokens{}, and this model's maximum context length is {} tokens; split "
                                    "it, or set ",
                                    whole ? "" : "more than ", count, with, tokens) +
                        mention("truncate") + " to cut it",
                    path);
    }

    std::size_t tokens;
    std::size_t text;
};

TextStart given_tokens(const Tokens& tokens, const EmbeddingTokenizer& tokenizer, const std::string& path) {
    for (const Token token : tokens) {
        if (tokenizer.vocabulary().contains(token)) continue;
        throw Error::at(path, fmt::format("has the token {}, and this model has only {}; send text, and not the tokens "
                                          "of another model (in LangChain, check_embedding_ctx_length=False)",
                                          token, tokenizer.vocabulary().size()));
    }
    const TokenSpan text = tokenizer.unframed(tokens);
    return {{text.begin(), text.end()}};
}

// transformers' "longest_first": the shorter text keeps up to half of the room.
std::pair<std::size_t, std::size_t> pair_lengths(std::size_t first, std::size_t second, std::size_t room) {
    if (first + second <= room) return {first, second};
    const std::size_t shorter = std::min({first, second, room / 2});
    return first <= second ? std::pair(shorter, room - shorter) : std::pair(room - shorter, shorter);
}

}  // namespace

Embedder::Work Embedder::prepare(const EmbeddingRequest& request) const {
    require_kind(*this, ModelKind::Embedding);
    Work work{.dimensions = request.dimensions.value_or(shape().dimensions),
              .normalize = request.normalize.value_or(shape().normalized)};
    if (work.dimensions == 0 || work.dimensions > shape().dimensions)
        throw Error::at("dimensions", fmt::format("must be from 1 to {} for this model", shape().dimensions));
    const InputLimit limit(shape().length, request.max_tokens, tokenizer().framed({}).tokens.size());
    for (const auto& input : request.inputs) {
        const std::string path = fmt::format("{}[{}]", request.field, work.inputs.size());
        const auto* text = std::get_if<std::string>(&input);
        auto [tokens, whole] = text != nullptr ? tokenizer().encode_start(*text, limit.text)
                                               : given_tokens(std::get<Tokens>(input), tokenizer(), path);
        if (tokens.size() > limit.text && !request.truncate) limit.refuse(path, "", tokens.size(), whole);
        tokens.resize(std::min(tokens.size(), limit.text));
        work.inputs.push_back(tokenizer().framed(tokens));
        if (work.inputs.back().tokens.empty()) throw Error::at(path, "is empty");
    }
    return work;
}

Embedder::Work Embedder::prepare(const RerankRequest& request) const {
    require_kind(*this, ModelKind::Reranking);
    const InputLimit limit(shape().length, request.max_tokens, tokenizer().framed({}, {}).tokens.size());
    const TextStart query = tokenizer().encode_start(request.query, limit.text);
    if (query.tokens.size() > limit.text && !request.truncate)
        limit.refuse("query", "", query.tokens.size(), query.whole);
    Work work;
    for (const std::string& text : request.documents) {
        const TextStart document = tokenizer().encode_start(text, limit.text);
        const std::size_t length = std::min(document.tokens.size(), request.max_document_tokens.value_or(SIZE_MAX));
        if (query.tokens.size() + length > limit.text && !request.truncate) {
            limit.refuse(fmt::format("documents[{}]", work.inputs.size()), " with the query",
                         query.tokens.size() + length, document.whole);
        }
        const auto [first, second] = pair_lengths(query.tokens.size(), length, limit.text);
        work.inputs.push_back(
            tokenizer().framed(TokenSpan(query.tokens).first(first), TokenSpan(document.tokens).first(second)));
    }
    return work;
}

}  // namespace surefoot
