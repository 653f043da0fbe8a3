// BERT's tokenizer, with the tokens that transformers gives. llama.cpp's own loses most of each Korean syllable and the
// vowels of Indic scripts, and differs on control characters and long words.
#pragma once

#include <cstddef>
#include <string_view>
#include <unordered_map>

#include "base/token.h"

struct llama_model;

namespace surefoot {

class WordPiece {
public:
    // The model must outlive it.
    WordPiece(const llama_model& model, Token unknown);

    // The text holds no special token.
    void append(std::string_view text, Tokens& tokens) const;

private:
    using Pieces = std::unordered_map<std::string_view, Token>;

    bool append_word(std::string_view word, Tokens& tokens) const;

    Pieces starts_;
    Pieces continuations_;
    std::size_t longest_piece_ = 0;
    Token unknown_;
    bool lower_case_;
    bool strip_accents_;
};

}  // namespace surefoot
