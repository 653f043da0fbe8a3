#include "base/phrase.h"

namespace surefoot {

std::string Phrase::text() const {
    std::string whole;
    for (const Piece& piece : pieces_) whole += piece.text;
    return whole;
}

Phrase Phrase::worded(const Wording& wording) const {
    Phrase result = *this;
    for (Piece& piece : result.pieces_) {
        const auto word = piece.is_path ? wording.find(piece.text) : wording.end();
        if (word != wording.end()) piece = {word->second, false};
    }
    return result;
}

Phrase mention(std::string path) {
    Phrase phrase;
    phrase.pieces_.push_back({std::move(path), true});
    return phrase;
}

Phrase operator+(Phrase left, const Phrase& right) {
    left.pieces_.insert(left.pieces_.end(), right.pieces_.begin(), right.pieces_.end());
    return left;
}

Phrase operator+(Phrase left, std::string_view right) { return std::move(left) + Phrase(std::string(right)); }

Phrase operator+(std::string_view left, const Phrase& right) { return Phrase(std::string(left)) + right; }

}  // namespace surefoot
