// Token masks from a grammar. A grammar is compiled once and matched for each request.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/token.h"
#include "model/vocabulary.h"

struct SurefootMatcher;

namespace surefoot {

class TokenTables;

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

    // Whether the text so far is complete. With a vocabulary that has no end token only this tells, and the mask is
    // empty once nothing can follow.
    bool complete();

    // The bytes that must come next, up to a control token. The mask does not force their last tokens where a longer
    // token could take their place, but those make a good draft.
    std::string forced_bytes();

    // Moves past a token that is not an end token. The token comes from the mask, or passed accepts().
    void advance(Token token);

    // Whether these tokens spell a legal continuation, in any split. The matcher does not move.
    bool accepts(TokenSpan tokens);

    // Undoes the last `count` calls of advance().
    void rollback(std::size_t count);
    // False for a grammar that uses `stop=` or `max_tokens=`. Such a grammar runs without drafts.
    bool can_rollback() const { return can_rollback_; }

private:
    friend class GrammarCompiler;
    Matcher(std::shared_ptr<const TokenTables> tables, const std::string& lark);

    void throw_if_failed(ErrorCode code, std::string_view context) const;
    std::optional<Token> forced_token();
    bool completed_by(Token end) const;
    void keep_opening_quote_whole(TokenMask& mask);

    std::shared_ptr<const TokenTables> tables_;
    std::unique_ptr<SurefootMatcher, void (*)(SurefootMatcher*)> state_;
    bool can_rollback_ = false;

    // The first `position_` tokens have been passed. Those after them are known to be forced, which saves encoding the
    // rest of a forced span again for each of its tokens.
    struct Step {
        Token token;
        bool forced;
    };
    std::vector<Step> path_;
    std::size_t position_ = 0;

    // llguidance miscounts when it rolls back over a forced `<[id]>` that is a text token. A grammar with such ids is
    // replayed from here instead.
    struct Origin;
    std::shared_ptr<const Origin> origin_;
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

private:
    struct Shared;
    std::unique_ptr<Shared> shared_;
};

}  // namespace surefoot
