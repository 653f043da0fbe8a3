#include "model/embedding_tokenizer.h"

#include <llama-vocab.h>
#include <llama.h>

#include <initializer_list>
#include <utility>

#include "base/error.h"
#include "base/utf8.h"

namespace surefoot {
namespace {

Tokens concatenated(std::initializer_list<TokenSpan> parts) {
    Tokens tokens;
    for (const TokenSpan part : parts) tokens.insert(tokens.end(), part.begin(), part.end());
    return tokens;
}

// transformers splits at all white space. SentencePiece's map of characters makes a space of every kind but U+0085.
std::string with_next_lines_as_spaces(std::string_view text) {
    constexpr std::string_view next_line = "\xC2\x85";
    std::string spaced(text);
    for (std::size_t at = 0; (at = spaced.find(next_line, at)) != std::string::npos;)
        spaced.replace(at, next_line.size(), next_line.size(), ' ');
    return spaced;
}

}  // namespace

EmbeddingTokenizer::EmbeddingTokenizer(std::shared_ptr<llama_model> model, std::shared_ptr<const Vocabulary> vocabulary)
    : model_(std::move(model)), vocabulary_(std::move(vocabulary)) {
    const llama_vocab* vocab = llama_model_get_vocab(model_.get());
    const auto where = [&](bool added, Token token) {
        return added && vocabulary_->contains(token) ? Tokens{token} : Tokens();
    };
    unigram_ = llama_vocab_type(vocab) == LLAMA_VOCAB_TYPE_UGM;
    if (llama_vocab_type(vocab) != LLAMA_VOCAB_TYPE_WPM) {
        opening_ = where(llama_vocab_get_add_bos(vocab), llama_vocab_bos(vocab));
        closing_ = where(llama_vocab_get_add_eos(vocab), llama_vocab_eos(vocab));
        separator_ = where(llama_vocab_get_add_sep(vocab), llama_vocab_sep(vocab));
        return;
    }
    opening_ = where(true, llama_vocab_bos(vocab));
    closing_ = where(true, llama_vocab_sep(vocab));
    if (!vocabulary_->contains(vocab->token_unk()))
        throw Error(ErrorCode::InvalidModel, "the model's vocabulary has no unknown token; convert it again");
    word_piece_.emplace(*model_, vocab->token_unk());
}

Tokens EmbeddingTokenizer::encode(std::string_view text, bool specials) const {
    Tokens tokens;
    const auto append_plain = [&](std::string_view plain) {
        if (word_piece_) return word_piece_->append(plain, tokens);
        const Tokens more = vocabulary_->encode_start(unigram_ ? with_next_lines_as_spaces(plain) : std::string(plain));
        tokens.insert(tokens.end(), more.begin(), more.end());
    };
    std::size_t done = 0;
    for (std::size_t at = 0; specials && at < text.size();) {
        if (const std::optional<Token> special = vocabulary_->marker_at(text.substr(at))) {
            append_plain(text.substr(done, at - done));
            tokens.push_back(*special);
            done = at += vocabulary_->piece(*special).size();
        } else {
            ++at;
        }
    }
    append_plain(text.substr(done));
    return tokens;
}

EmbeddingTokenizer::Start EmbeddingTokenizer::encode_start(std::string_view text, std::size_t count) const {
    // A cut can change the tokens of the word that it falls in.
    constexpr std::size_t unsure_tokens = 128;
    for (std::size_t bytes = std::size_t{64} << 10; bytes < text.size(); bytes *= 4) {
        Tokens tokens = encode(text.substr(0, valid_utf8_prefix(text.substr(0, bytes))));
        if (tokens.size() <= count + unsure_tokens) continue;
        tokens.resize(tokens.size() - unsure_tokens);
        return {std::move(tokens), false};
    }
    return {encode(text)};
}

EmbeddingInput EmbeddingTokenizer::framed(TokenSpan text) const { return {concatenated({opening_, text, closing_})}; }

EmbeddingInput EmbeddingTokenizer::framed(TokenSpan first, TokenSpan second) const {
    // Only BERT tells the two apart by the type of their tokens; RoBERTa doubles the separator instead.
    return {concatenated({opening_, first, closing_, separator_, second, closing_}),
            word_piece_ ? second.size() + closing_.size() : 0};
}

TokenSpan EmbeddingTokenizer::unframed(TokenSpan tokens) const {
    tokens = tokens.subspan(common_prefix(tokens, opening_));
    if (!tokens.empty()) tokens = tokens.first(tokens.size() - common_prefix(tokens.last(1), closing_));
    return tokens;
}

}  // namespace surefoot
