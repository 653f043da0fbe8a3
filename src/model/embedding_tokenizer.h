// Turns texts into the inputs of an embedding or reranking model, as its tokenizer in transformers does. Immutable.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "model/vocabulary.h"
#include "model/word_piece.h"

struct llama_model;

namespace surefoot {

struct EmbeddingInput {
    Tokens tokens;
    std::size_t second_segment = 0;  // the number of tokens at the end that are the second of a pair
};

class EmbeddingTokenizer {
public:
    struct Start {
        Tokens tokens;
        bool whole = true;  // or else the text has more tokens than these
    };

    // Throws InvalidModel for a WordPiece vocabulary that has no unknown token.
    EmbeddingTokenizer(std::shared_ptr<llama_model> model, std::shared_ptr<const Vocabulary> vocabulary);

    const Vocabulary& vocabulary() const { return *vocabulary_; }

    // With `specials`, the spelling of a special token such as [MASK] becomes that token.
    Tokens encode(std::string_view text, bool specials = true) const;
    // Reads little more of a long text than it takes to find more than `count` tokens.
    Start encode_start(std::string_view text, std::size_t count) const;

    // Between the tokens that open and close an input, such as [CLS] and [SEP].
    EmbeddingInput framed(TokenSpan text) const;
    EmbeddingInput framed(TokenSpan first, TokenSpan second) const;
    // Without those, where it has them.
    TokenSpan unframed(TokenSpan tokens) const;

private:
    std::shared_ptr<llama_model> model_;
    std::shared_ptr<const Vocabulary> vocabulary_;
    std::optional<WordPiece> word_piece_;
    bool unigram_ = false;
    // Each of these has one token or none.
    Tokens opening_;
    Tokens closing_;
    Tokens separator_;  // between the texts of a pair, after `closing_`
};

}  // namespace surefoot
