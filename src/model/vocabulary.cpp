#include "model/vocabulary.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/utf8.h"

namespace surefoot {

Vocabulary::Vocabulary(std::vector<Entry> entries, Encoder encoder, Framing framing)
    : entries_(std::move(entries)),
      encoder_(std::move(encoder)),
      framing_(framing),
      by_piece_(entries_.size()),
      controls_by_first_byte_(256) {
    std::iota(by_piece_.begin(), by_piece_.end(), 0);
    for (const Token token : by_piece_) {
        if (is_end(token)) end_tokens_.insert(token == framing_.eos ? end_tokens_.begin() : end_tokens_.end(), token);
        if (is_control(token) && !piece(token).empty()) {
            controls_by_first_byte_[static_cast<unsigned char>(piece(token)[0])].push_back(token);
        }
    }
    for (Tokens& controls : controls_by_first_byte_) {
        std::ranges::stable_sort(controls, std::greater{}, [this](Token token) { return piece(token).size(); });
    }
    // Among equal plain pieces the highest id comes first: SentencePiece lists its byte fallbacks before real pieces.
    std::ranges::sort(by_piece_, [this](Token a, Token b) {
        const int order = piece(a).compare(piece(b));
        return order != 0 ? order < 0 : std::pair(is_control(a), a) > std::pair(is_control(b), b);
    });
}

std::optional<Token> Vocabulary::find(std::string_view piece) const {
    const auto it =
        std::ranges::lower_bound(by_piece_, piece, {}, [this](Token t) { return std::string_view(entry(t).piece); });
    if (it == by_piece_.end() || entry(*it).piece != piece) return std::nullopt;
    return *it;
}

std::optional<Token> Vocabulary::control_at(std::string_view text) const {
    if (text.empty()) return std::nullopt;
    for (const Token token : controls_by_first_byte_[static_cast<unsigned char>(text[0])]) {
        if (text.starts_with(piece(token))) return token;
    }
    return std::nullopt;
}

Tokens Vocabulary::encode_text(std::string_view bytes, bool at_start) const {
    Tokens tokens;
    while (!bytes.empty()) {
        const std::size_t valid = valid_utf8_prefix(bytes);
        if (valid > 0) {
            const Tokens part = encoder_(bytes.substr(0, valid), at_start);
            tokens.insert(tokens.end(), part.begin(), part.end());
        } else if (const auto byte = find(bytes.substr(0, 1))) {
            tokens.push_back(*byte);
        }
        bytes.remove_prefix(std::max<std::size_t>(valid, 1));
        at_start = false;
    }
    return tokens;
}

std::string Vocabulary::decode(TokenSpan tokens) const {
    std::string text;
    for (const Token token : tokens) text += piece(token);
    return text;
}

}  // namespace surefoot
