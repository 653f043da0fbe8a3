#include "model/llama_vocabulary.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include <llama.h>

#include "base/error.h"
#include "base/text.h"

namespace surefoot {
namespace {

// Calls one of llama.cpp's functions that fill a buffer, and return the negated size that they need when it is short.
template <class Buffer, class Fill>
Buffer filled(std::size_t guess, Fill fill) {
    Buffer buffer(guess, 0);
    std::int32_t size = fill(buffer.data(), static_cast<std::int32_t>(buffer.size()));
    if (size < 0) {
        buffer.resize(static_cast<std::size_t>(-size));
        size = fill(buffer.data(), -size);
    }
    buffer.resize(static_cast<std::size_t>(size));
    return buffer;
}

std::string piece_of(const llama_vocab* vocab, Token token) {
    return filled<std::string>(
        15, [&](char* out, std::int32_t size) { return llama_token_to_piece(vocab, token, out, size, 0, true); });
}

Tokens tokenize(const llama_vocab* vocab, std::string_view text) {
    try {
        return filled<Tokens>(text.size() + 2, [&](Token* out, std::int32_t size) {
            return llama_tokenize(vocab, text.data(), static_cast<std::int32_t>(text.size()), out, size, false, false);
        });
    } catch (const std::exception& error) {
        throw Error(ErrorCode::InvalidInput,
                    std::string("the model's tokenizer cannot encode this text: ") + error.what());
    }
}

Vocabulary::Encoder make_encoder(const std::shared_ptr<llama_model>& model) {
    const llama_vocab* vocab = llama_model_get_vocab(model.get());
    // SentencePiece puts a space before every text. A control character in front takes that space, and merges with
    // nothing.
    static constexpr std::string_view guard = "\x02";
    const Tokens probe = tokenize(vocab, "a");
    const bool adds_space = !probe.empty() && piece_of(vocab, probe[0]).starts_with(' ');
    return [model, vocab, adds_space](std::string_view text, bool at_start) {
        if (at_start || !adds_space) return tokenize(vocab, text);
        Tokens tokens = tokenize(vocab, std::string(guard).append(text));
        const std::size_t extra = std::min(tokenize(vocab, guard).size(), tokens.size());
        tokens.erase(tokens.begin(), tokens.begin() + static_cast<std::ptrdiff_t>(extra));
        return tokens;
    };
}

// Tokenizers also add words and runs of white space as user-defined tokens.
bool looks_like_a_marker(std::string_view piece) {
    const auto opens = [piece](std::string_view bracket) { return piece.starts_with(bracket); };
    return characters_in(piece) > 2 && (opens("<") || opens("[") || opens("]") || opens("｜") || opens("◁"));
}

std::string name_of(enum llama_vocab_type type) {
    switch (type) {
        case LLAMA_VOCAB_TYPE_NONE: return "none";
        case LLAMA_VOCAB_TYPE_SPM: return "SPM";
        case LLAMA_VOCAB_TYPE_BPE: return "BPE";
        case LLAMA_VOCAB_TYPE_WPM: return "WPM";
        case LLAMA_VOCAB_TYPE_UGM: return "UGM";
        case LLAMA_VOCAB_TYPE_RWKV: return "RWKV";
        default: return "type " + std::to_string(type);
    }
}

}  // namespace

std::shared_ptr<const Vocabulary> read_vocabulary(const std::shared_ptr<llama_model>& model) {
    const llama_vocab* vocab = llama_model_get_vocab(model.get());
    if (llama_vocab_type(vocab) == LLAMA_VOCAB_TYPE_NONE) {
        throw Error(ErrorCode::InvalidModel, "it has no tokenizer");
    }
    const Token size = llama_vocab_n_tokens(vocab);
    std::vector<Vocabulary::Entry> entries;
    entries.reserve(static_cast<std::size_t>(size));
    for (Token token = 0; token < size; ++token) {
        const auto has = [attributes = llama_vocab_get_attr(vocab, token)](int wanted) {
            return (attributes & wanted) != 0;
        };
        const bool end = llama_vocab_is_eog(vocab, token);
        std::string piece = piece_of(vocab, token);
        const bool user_defined = has(LLAMA_TOKEN_ATTR_USER_DEFINED) && looks_like_a_marker(piece);
        entries.push_back({.piece = std::move(piece),
                           .control = has(LLAMA_TOKEN_ATTR_CONTROL | LLAMA_TOKEN_ATTR_UNKNOWN) || end,
                           .end = end,
                           .user_defined = user_defined,
                           .strips_left = has(LLAMA_TOKEN_ATTR_LSTRIP),
                           .strips_right = has(LLAMA_TOKEN_ATTR_RSTRIP)});
    }
    const auto known = [size](Token token) { return token >= 0 && token < size ? std::optional(token) : std::nullopt; };
    const Vocabulary::Framing framing{.bos = known(llama_vocab_bos(vocab)),
                                      .eos = known(llama_vocab_eos(vocab)),
                                      .add_bos = llama_vocab_get_add_bos(vocab) && known(llama_vocab_bos(vocab))};
    return std::make_shared<const Vocabulary>(std::move(entries), make_encoder(model), framing);
}

ModelDescription read_description(const llama_model& model) {
    const llama_vocab* vocab = llama_model_get_vocab(&model);
    ModelDescription description{.architecture = read_metadata(model, "general.architecture"),
                                 .recurrent = llama_model_is_recurrent(&model),
                                 .hybrid = llama_model_is_hybrid(&model),
                                 .vocab_type = name_of(llama_vocab_type(vocab)),
                                 .add_bos = llama_vocab_get_add_bos(vocab),
                                 .bos = llama_vocab_bos(vocab),
                                 .add_eos = llama_vocab_get_add_eos(vocab),
                                 .eos = llama_vocab_eos(vocab)};
    if (llama_vocab_type(vocab) == LLAMA_VOCAB_TYPE_NONE) return description;
    for (Token token = 0; token < llama_vocab_n_tokens(vocab); ++token) {
        description.token_texts.emplace_back(llama_vocab_get_text(vocab, token));
    }
    return description;
}

std::string read_metadata(const llama_model& model, const std::string& key) {
    const std::int32_t size = llama_model_meta_val_str(&model, key.c_str(), nullptr, 0);
    if (size <= 0) return {};
    std::string value(static_cast<std::size_t>(size), '\0');
    llama_model_meta_val_str(&model, key.c_str(), value.data(), value.size() + 1);
    return value;
}

}  // namespace surefoot
