#include "model/vocabulary.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/text.h"
#include "base/utf8.h"

namespace surefoot {

Vocabulary::Vocabulary(std::vector<Entry> entries, Encoder encoder, Framing framing)
    : entries_(std::move(entries)),
      encoder_(std::move(encoder)),
      framing_(framing),
      by_piece_(entries_.size()),
      markers_by_first_byte_(256) {
    std::iota(by_piece_.begin(), by_piece_.end(), 0);
    for (const Token token : by_piece_) {
        if (is_end(token)) end_tokens_.insert(token == framing_.eos ? end_tokens_.begin() : end_tokens_.end(), token);
        if (is_marker(token) && !piece(token).empty()) {
            markers_by_first_byte_[static_cast<unsigned char>(piece(token)[0])].push_back(token);
        }
    }
    for (Tokens& markers : markers_by_first_byte_) {
        std::ranges::stable_sort(markers, std::greater{}, [this](Token token) { return piece(token).size(); });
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
    for (const Token token : markers_by_first_byte_[static_cast<unsigned char>(text[0])]) {
        if (is_control(token) && text.starts_with(piece(token))) return token;
    }
    return std::nullopt;
}

std::optional<Token> Vocabulary::marker_at(std::string_view text) const {
    if (text.empty()) return std::nullopt;
    for (const Token token : markers_by_first_byte_[static_cast<unsigned char>(text[0])]) {
        if (text.starts_with(piece(token))) return token;
    }
    return std::nullopt;
}

std::shared_ptr<const Vocabulary> Vocabulary::with_controls(const Tokens& user_defined) const {
    auto copy = std::make_shared<Vocabulary>(*this);
    for (const Token token : user_defined) copy->entries_.at(static_cast<std::size_t>(token)).control = true;
    copy->encoder_finds_controls_ = true;
    return copy;
}

// The encoder must not see the whole spelling of a control token that it would find. So the text is cut before the last
// character of one, where a tokenizer would cut such a text anyway.
std::size_t Vocabulary::encodable_prefix(std::string_view text) const {
    std::size_t size = text.size();
    for (std::size_t at = 0; encoder_finds_controls_ && at < size; ++at) {
        while (const std::optional<Token> control = control_at(text.substr(at, size - at))) {
            std::size_t last = at + piece(*control).size() - 1;
            while (last > at && continues_character(text[last])) --last;
            if (!entry(*control).user_defined || last == at) break;
            size = last;
        }
    }
    return size;
}

Tokens Vocabulary::encode_text(std::string_view bytes, bool at_start) const {
    Tokens tokens;
    while (!bytes.empty()) {
        const std::size_t valid = valid_utf8_prefix(bytes);
        for (std::string_view text = bytes.substr(0, valid); !text.empty(); at_start = false) {
            const std::size_t size = encodable_prefix(text);
            const Tokens part = encoder_(text.substr(0, size), at_start);
            tokens.insert(tokens.end(), part.begin(), part.end());
            text.remove_prefix(size);
        }
        if (const auto byte = valid == 0 ? find(bytes.substr(0, 1)) : std::nullopt) tokens.push_back(*byte);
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
