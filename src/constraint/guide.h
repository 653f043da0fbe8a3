// Follows generated tokens through the reasoning and into the answer, and says which tokens may come next.
//
// Thinking is free; the constraint starts where it ends. A guide can step back and forth: drafting walks ahead along
// each branch, and verification walks one of them again without computing a mask twice.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/token.h"
#include "constraint/marked_text.h"
#include "constraint/matcher.h"
#include "model/vocabulary.h"

namespace surefoot {

// Where these texts spell a marker that has a token, only that token counts as the marker.
struct Reasoning {
    std::string open;                   // such as "<think>"; white space at its start is optional
    std::string close;                  // such as "</think>"
    bool started = false;               // the prompt ends in `open`; otherwise the model may begin with it
    std::optional<std::size_t> budget;  // after this many tokens of thought, `close` is forced
    std::string call;                   // the start of a call, which ends the thought too and begins the answer
};

// Markup that the grammar has around the answer, and that is no part of it.
struct Wrapping {
    std::string before;  // the answer begins after the first occurrence of this text
    std::optional<Token> after;
};

class Guide {
public:
    Guide(std::shared_ptr<const Vocabulary> vocabulary, std::shared_ptr<const Matcher> grammar,
          std::optional<Reasoning> reasoning, Wrapping wrapping = {});

    // The tokens that may come next, or null for all. Valid until the guide moves.
    const TokenMask* mask();
    // The next token, where there is no choice but among end tokens.
    std::optional<Token> forced();

    // Computes the mask unless that takes longer than this, or fails. Then it returns false, and mask() will tell.
    bool has_mask_within(std::chrono::milliseconds patience);
    // Whether mask() has nothing to compute.
    bool knows_mask() const { return here().examined || !grammar_; }

    // A copy of the grammar's matcher, once the answer has begun.
    std::optional<Matcher> matcher();

    // Moves past a token that the mask allows and that is not an end token.
    void advance(Token token);
    std::size_t position() const { return at_; }
    void go_back(std::size_t position) { at_ = position; }
    // Frees the masks behind the present position.
    void settle();
    // Runs `walk`, which may move ahead, and comes back. If the constraint fails or is slow out there, the walk ends
    // early and nothing else is harmed.
    void look_ahead(const std::function<void()>& walk);
    // How long a walk may take.
    void set_look_ahead_patience(std::chrono::milliseconds patience) { look_ahead_patience_ = patience; }
    // Whether looking ahead is cheap, and has not failed before. Going back is always possible.
    bool can_draft() const;

    // The text so far, as bytes. Until `finished`, what may yet become a marker is left out.
    std::string_view thoughts(bool finished) const;
    std::string_view answer(bool finished) const;
    // The tokens that the grammar has taken, which spell the answer unless it has a wrapping.
    TokenSpan answer_tokens() const { return TokenSpan(answer_tokens_).first(here().spoken); }
    // The length of the answer when the guide stood at an earlier position.
    std::size_t answer_size_at(std::size_t position) const;
    // Whether the answer's first `size` bytes satisfy the grammar by themselves.
    bool is_complete(std::size_t size) const;

private:
    enum class Phase : std::uint8_t {
        Opening,   // the text may still become the opening marker
        Thinking,  // between the markers
        Gap,       // straight after the closing marker, where a blank line is skipped
        Wrapper,   // the grammar has begun, and the answer has not
        Answer,
    };

    // The state after one token.
    struct Place {
        Token token = -1;
        std::size_t serial = 0;  // the same whenever the same tokens lead here
        Phase phase = Phase::Answer;
        std::size_t bytes = 0;    // of text_
        std::size_t spoken = 0;   // of answer_tokens_
        std::size_t thought = 0;  // tokens
        std::size_t thoughts_begin = 0;
        std::size_t thoughts_end = 0;
        std::size_t answer_begin = 0;
        std::size_t wrapper = 0;  // bytes that the grammar took before answer_begin
        std::size_t skipped = 0;  // bytes of the gap
        bool examined = false;    // the two below are set
        std::shared_ptr<const TokenMask> mask;
        std::optional<Token> forced;
    };

    const Place& here() const { return places_[at_]; }
    const Place& examine();
    void set_patience(Patience patience);
    std::optional<TokenMask> allowed_here();
    std::optional<TokenMask> allowed_while_opening() const;
    std::optional<TokenMask> allowed_while_thinking() const;
    std::string_view marked_thought(const Place& place) const;
    void allow_start_of(std::string_view text, TokenMask& allowed) const;
    void open(Place& place);
    void think(Place& place, std::size_t searched);
    void close(Place& place, std::size_t at);
    void call(Place& place, std::size_t at);
    void speak(Place& place, TokenSpan tokens);
    Matcher& matcher_at(std::size_t spoken);

    std::shared_ptr<const Vocabulary> vocabulary_;
    std::shared_ptr<const Matcher> grammar_;  // at its start
    Reasoning reasoning_;
    Wrapping wrapping_;
    FixedText open_;  // without its white space
    FixedText close_;
    FixedText call_;

    // These four cover the whole trail, which may run on past at_.
    std::vector<Place> places_;
    std::string text_;
    std::string marked_;  // text_, with its markers marked
    Tokens answer_tokens_;
    std::size_t at_ = 0;
    std::size_t settled_ = 0;

    // The places that the present draft has left for another branch, by the serial before them and their token.
    std::map<std::pair<std::size_t, Token>, Place> left_;
    std::size_t serials_ = 0;

    Patience patience_;  // while the work is tentative
    std::chrono::milliseconds look_ahead_patience_{300};
    bool look_ahead_failed_ = false;
    std::optional<Matcher> matcher_;
    std::size_t matched_ = 0;  // how many of answer_tokens_ it has passed
};

}  // namespace surefoot
