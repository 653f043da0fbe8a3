// A vocabulary as llguidance sees it. Building it takes up to a second; after that it is safe to share between threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/lru_cache.h"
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
    static std::size_t tokenize(const void* tables, const std::uint8_t* bytes, std::size_t size, std::uint32_t* out,
                                std::size_t capacity) noexcept;

    std::shared_ptr<const Vocabulary> vocabulary_;
    // The same few texts are forced again and again, and encoding one costs more than a mask.
    mutable LruCache<Tokens> encoded_{4096, std::size_t{1} << 20};
    std::unique_ptr<LlgTokenizer, void (*)(LlgTokenizer*)> tokenizer_;
};

// Each byte is a token and nothing else is, for following a grammar without a model.
std::shared_ptr<const Vocabulary> byte_vocabulary();

}  // namespace surefoot
