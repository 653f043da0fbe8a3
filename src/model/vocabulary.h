// The mapping between tokens and bytes. Immutable, and safe to share between threads.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/token.h"

namespace surefoot {

class Vocabulary {
public:
    struct Entry {
        std::string piece;     // the bytes that it stands for; for a control token, its spelling
        bool control = false;  // a marker such as <|im_start|>, which plain text never encodes to
        bool end = false;      // ends generation
        // A marker such as <think>, which the tokenizer finds in any text that spells it.
        bool user_defined = false;
        // As a control token in a prompt, it takes the white space on that side with it.
        bool strips_left = false;
        bool strips_right = false;
    };

    // Encodes valid UTF-8 as plain text. `at_start` is true at the start of a prompt and after a control token, where
    // SentencePiece adds a leading space. It is called from any thread.
    using Encoder = std::function<Tokens(std::string_view text, bool at_start)>;

    struct Framing {
        std::optional<Token> bos;
        std::optional<Token> eos;
        bool add_bos = false;
    };

    Vocabulary(std::vector<Entry> entries, Encoder encoder, Framing framing);

    std::size_t size() const { return entries_.size(); }
    bool contains(Token token) const { return token >= 0 && static_cast<std::size_t>(token) < entries_.size(); }
    const std::string& piece(Token token) const { return entry(token).piece; }
    bool is_control(Token token) const { return entry(token).control; }
    bool is_end(Token token) const { return entry(token).end; }
    bool is_marker(Token token) const { return entry(token).control || entry(token).user_defined; }
    // A negative token stands in for a cell of an image. It counts as a control token without a spelling.
    const Entry& entry(Token token) const {
        return token < 0 ? stand_in_ : entries_.at(static_cast<std::size_t>(token));
    }
    // Every token that ends generation, EOS first. It may be empty.
    const Tokens& end_tokens() const { return end_tokens_; }
    const Framing& framing() const { return framing_; }

    // The token with exactly this piece, if there is one. A control token wins over a plain one.
    std::optional<Token> find(std::string_view piece) const;
    // The longest control token whose spelling starts `text`.
    std::optional<Token> control_at(std::string_view text) const;
    // The same among control and user-defined tokens.
    std::optional<Token> marker_at(std::string_view text) const;
    // The same tokens, of which these user-defined ones are control tokens: text that spells one stays text.
    std::shared_ptr<const Vocabulary> with_controls(const Tokens& user_defined) const;

    // Encodes bytes that continue earlier text: no BOS, no added space and no control token. They need not be valid
    // UTF-8. The pieces of the result spell `bytes` unless the tokenizer normalizes text or lacks a byte.
    Tokens encode(std::string_view bytes) const { return encode_text(bytes, false); }
    // The same at the start of a prompt or after a control token.
    Tokens encode_start(std::string_view bytes) const { return encode_text(bytes, true); }

    // The pieces joined, control tokens spelled out.
    std::string decode(TokenSpan tokens) const;

private:
    std::size_t encodable_prefix(std::string_view text) const;
    Tokens encode_text(std::string_view bytes, bool at_start) const;

    std::vector<Entry> entries_;
    Entry stand_in_{.control = true};
    Encoder encoder_;
    Framing framing_;
    Tokens end_tokens_;
    Tokens by_piece_;                            // sorted by piece, control tokens first among equals
    std::vector<Tokens> markers_by_first_byte_;  // longest first
    bool encoder_finds_controls_ = false;
};

}  // namespace surefoot
