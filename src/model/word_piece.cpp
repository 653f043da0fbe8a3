#include "model/word_piece.h"

#include <llama.h>

#include <algorithm>
#include <memory>
#include <string>

#include "base/text.h"
#include "model/glue.h"
#include "model/llama_vocabulary.h"

namespace surefoot {
namespace {

constexpr std::size_t longest_word = 100;  // characters

bool normalizer_flag(const llama_model& model, const std::string& name, bool fallback) {
    const std::string value = read_metadata(model, "tokenizer.ggml.normalizer." + name);
    return value.empty() ? fallback : value == "true";
}

}  // namespace

WordPiece::WordPiece(const llama_model& model, Token unknown)
    : unknown_(unknown),
      lower_case_(normalizer_flag(model, "lowercase", true)),
      strip_accents_(normalizer_flag(model, "strip_accents", lower_case_)) {
    // A GGUF marks the pieces that start a word, where BERT marks the others.
    constexpr std::string_view mark = "▁";
    const llama_vocab* vocab = llama_model_get_vocab(&model);
    for (Token token = 0; token < llama_vocab_n_tokens(vocab); ++token) {
        const std::string_view text = llama_vocab_get_text(vocab, token);
        if (text.starts_with(mark) && text != mark) {
            starts_[text.substr(mark.size())] = token;
        } else {
            continuations_[text] = token;
        }
        longest_piece_ = std::max(longest_piece_, text.size());
    }
}

void WordPiece::append(std::string_view text, Tokens& tokens) const {
    const std::unique_ptr<char, void (*)(char*)> words(
        surefoot_bert_words(text.data(), text.size(), lower_case_, strip_accents_), surefoot_text_free);
    for (std::string_view rest = trim_left(words.get()); !rest.empty();) {
        const std::string_view word = rest.substr(0, rest.find(' '));
        rest = trim_left(rest.substr(word.size()));
        const std::size_t before = tokens.size();
        if (characters_in(word) <= longest_word && append_word(word, tokens)) continue;
        tokens.resize(before);
        tokens.push_back(unknown_);
    }
}

// Takes the longest piece each time. Returns false if some part has none.
bool WordPiece::append_word(std::string_view word, Tokens& tokens) const {
    for (const Pieces* pieces = &starts_; !word.empty(); pieces = &continuations_) {
        std::string_view piece = word.substr(0, longest_piece_);
        while (!piece.empty() && !pieces->contains(piece)) piece.remove_suffix(1);
        if (piece.empty()) return false;
        tokens.push_back(pieces->at(piece));
        word.remove_prefix(piece.size());
    }
    return true;
}

}  // namespace surefoot
