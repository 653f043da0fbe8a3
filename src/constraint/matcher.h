// Token masks from a grammar. A grammar is compiled once and matched for each request.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "base/token.h"
#include "model/vocabulary.h"

struct LlgMatcher;

namespace surefoot {

// A place in a grammar. Copies are independent, and each is used by one thread at a time. Every failure throws Error.
class Matcher {
public:
    Matcher(const Matcher& other);
    Matcher(Matcher&& other) noexcept;
    Matcher& operator=(Matcher other) noexcept;
    ~Matcher();

    // The tokens that may come next. It holds the end tokens exactly when the text so far is complete. Where the
    // grammar dictates the next token, it holds that token alone.
    TokenMask mask();

    // Moves past a token that is not an end token. The token comes from the mask, or passed accepts().
    void advance(Token token);

    // Whether these tokens spell a legal continuation, in any split. The matcher does not move.
    bool accepts(TokenSpan tokens);

    // Undoes the last `count` calls of advance().
    void rollback(std::size_t count);
    // False for a grammar that uses `stop=` or `max_tokens=`. Such a grammar runs without drafts.
    bool can_rollback() const;
};

// Compiles Lark grammars for one vocabulary, and keeps the most recently used ones. Safe to share between threads; one
// compilation never blocks another.
class GrammarCompiler {
public:
    // Cheap: the tables for the vocabulary are built by the first compile().
    explicit GrammarCompiler(std::shared_ptr<const Vocabulary> vocabulary);
    ~GrammarCompiler();

    // A matcher at the start of the grammar. It may outlive the compiler. Throws InvalidConstraint or TooLarge.
    Matcher compile(const std::string& lark) const;
};

}  // namespace surefoot
