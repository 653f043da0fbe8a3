// Turns a guess at the coming text into a guess at the coming token.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "model/vocabulary.h"

namespace surefoot {

class Speller {
public:
    // More text than this does not change the first token.
    static constexpr std::size_t lookahead = 24;

    explicit Speller(std::shared_ptr<const Vocabulary> vocabulary) : vocabulary_(std::move(vocabulary)) {}

    // The token with which the tokenizer would start `text`.
    std::optional<Token> first_token(std::string_view text);

    const Vocabulary& vocabulary() const { return *vocabulary_; }

private:
    std::shared_ptr<const Vocabulary> vocabulary_;
    std::unordered_map<std::string, std::optional<Token>> known_;  // the tokenizer is slow beside the rest of a guess
};

}  // namespace surefoot
