// A vocabulary as llguidance sees it. Building it takes up to a second; after that it is immutable.
#pragma once

#include <memory>

#include "model/vocabulary.h"

struct LlgTokenizer;

namespace surefoot {

// llguidance gets one token more than the vocabulary has, as its only end token. So a vocabulary may have any number of
// end tokens, and Matcher alone decides when they are allowed.
class TokenTables {
public:
    explicit TokenTables(std::shared_ptr<const Vocabulary> vocabulary);

    const Vocabulary& vocabulary() const { return *vocabulary_; }
    const LlgTokenizer* tokenizer() const { return tokenizer_.get(); }

private:
    std::shared_ptr<const Vocabulary> vocabulary_;
    std::unique_ptr<LlgTokenizer, void (*)(LlgTokenizer*)> tokenizer_;
};

}  // namespace surefoot
