#include "constraint/marked_text.h"

#include "base/text.h"

namespace surefoot {

FixedText::FixedText(std::string_view text, const Vocabulary& vocabulary) : text_(text), marked_(text) {
    for (std::size_t at = 0; at < text.size();) {
        const std::optional<Token> marker = vocabulary.marker_at(text.substr(at));
        if (marker) {
            marked_[at] = marker_byte;
            markers_.push_back(*marker);
        }
        at += marker ? vocabulary.piece(*marker).size() : 1;
    }
}

std::size_t FixedText::settled(std::string_view marked, bool finished) const {
    const std::size_t size = before_partial(marked, marked_).size();
    return finished && marked.find(marker_byte, size) == std::string_view::npos ? marked.size() : size;
}

MarkedText::MarkedText(const AnswerView& answer, const Vocabulary& vocabulary) : text(answer.text), marked(text) {
    std::size_t at = 0;
    for (const Token token : answer.tokens) {
        if (at >= marked.size()) break;
        const std::string& piece = vocabulary.piece(token);
        if (vocabulary.is_control(token) && !piece.empty()) marked[at] = marker_byte;
        at += piece.size();
    }
}

}  // namespace surefoot
