// Token masks from a grammar. A grammar is compiled once and matched for each request.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/token.h"
#include "constraint/limits.h"
#include "model/vocabulary.h"

struct SurefootMatcher;

namespace surefoot {

class TokenTables;

// How long tentative work may take, in CPU time. Nothing for work that is not tentative.
using Patience = std::optional<std::chrono::milliseconds>;

// Thrown where tentative work gives up, though nothing has failed.
struct OutOfPatience : std::exception {};

// A place in a grammar. Copies are independent, and each is used by one thread at a time. Every failure throws Error.
//
// Tokens that were rolled back must not decide whether a call fails. But in llguidance a failure is for good, and what
// its lexer has cached changes the work that a mask counts against its budget. So wherever that could matter, the
// matcher restarts: it follows its tokens again from the start, with the same masks on the way.
class Matcher {
public:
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
    // A restart is slow, so whoever can do without rollbacks should after one.
    bool has_restarted() const { return restarted_; }
    // While it is set, calls give up once they have taken that long together, and a failure is not checked by a
    // restart. Such a failure proves nothing.
    void set_patience(Patience patience);

private:
    friend class GrammarCompiler;
    Matcher(std::shared_ptr<const TokenTables> tables, const std::string& lark, std::size_t mask_fuel);

    template <class Call>
    auto recovering(Call call);
    template <class Call>
    auto watched(Call call);
    bool needs_restart() const;
    void restart();
    TokenMask compute_mask();
    void throw_if_failed(ErrorCode code, std::string_view context) const;
    std::optional<Token> forced_token();
    bool completed_by(Token end) const;
    void keep_opening_quote_whole(TokenMask& mask);

    std::shared_ptr<const TokenTables> tables_;
    // llguidance's matcher, which a copy clones.
    using Pointer = std::unique_ptr<SurefootMatcher, void (*)(SurefootMatcher*)>;
    struct State : Pointer {
        using Pointer::Pointer;
        State(const State& other);
        State(State&& other) noexcept = default;
        State& operator=(const State& other);
        State& operator=(State&& other) noexcept = default;
    };
    State state_;
    bool can_rollback_ = false;

    // The first `position_` tokens have been passed. Those after them are known to be forced, which saves encoding the
    // rest of a forced span again for each of its tokens.
    struct Step {
        Token token;
        bool forced;
        bool masked = false;     // a mask was asked for before it
        std::uint64_t fuel = 0;  // fuel_ when it was passed
    };
    std::vector<Step> path_;
    std::size_t position_ = 0;

    std::shared_ptr<const Matcher> start_;  // null in the compiler's own copy, which it points to
    // llguidance miscounts when it rolls back over a forced `<[id]>` that is a text token. These are the grammar's ids.
    Tokens named_;

    std::size_t mask_fuel_ = 0;  // the budget of one mask
    std::uint64_t fuel_ = 0;     // spent on the way here
    std::uint64_t costliest_mask_ = 0;
    std::uint64_t undone_fuel_ = 0;  // spent on tokens that were rolled back, since the last restart
    bool rolled_back_ = false;       // since the last restart
    bool failed_ = false;            // state_ is of no more use
    bool restarted_ = false;
    bool masked_ = false;     // a mask was asked for at this position
    bool owes_mask_ = false;  // and a restart has not computed it again yet
    Patience patience_;
    std::chrono::nanoseconds waited_{};  // since it was set
};

// Compiles Lark grammars for one vocabulary, and keeps the most recently used ones. Safe to share between threads; one
// compilation never blocks another.
class GrammarCompiler {
public:
    // Cheap: the tables for the vocabulary are built by the first compile().
    explicit GrammarCompiler(std::shared_ptr<const Vocabulary> vocabulary, std::size_t mask_fuel = limits::mask_fuel);
    ~GrammarCompiler();

    // A matcher at the start of the grammar. It may outlive the compiler. Throws InvalidConstraint or TooLarge.
    Matcher compile(const std::string& lark) const;

private:
    struct Shared;
    std::unique_ptr<Shared> shared_;
};

}  // namespace surefoot
