// A vocabulary as llguidance sees it. Building it takes up to a second; after that it is immutable.
#pragma once

#include <memory>

#include "model/vocabulary.h"

struct LlgConstraintInit;
struct LlgTokenizer;

namespace surefoot {

// llguidance gets one token more than the vocabulary has, as its only end token. So a vocabulary may have any number of
// end tokens, and Matcher alone decides when they are allowed.
class TokenTables {
public:
    explicit TokenTables(std::shared_ptr<const Vocabulary> vocabulary);

    const Vocabulary& vocabulary() const { return *vocabulary_; }
    // For a matcher over these tables.
    LlgConstraintInit settings() const;

private:
    std::shared_ptr<const Vocabulary> vocabulary_;
    std::unique_ptr<LlgTokenizer, void (*)(LlgTokenizer*)> tokenizer_;
};

// Each byte is a token and nothing else is, for following a grammar without a model.
std::shared_ptr<const Vocabulary> byte_vocabulary();

}  // namespace surefoot
