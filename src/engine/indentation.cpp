#include "engine/indentation.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "base/text.h"
#include "sampling/logits.h"
#include "sampling/logits_processor.h"

namespace surefoot {
namespace {

constexpr std::size_t wishes = 3;  // of the likeliest tokens

// In a string or in prose a bracket is text, and a letter is allowed too.
bool allows_text(const TokenMask& allowed, const Vocabulary& vocabulary) {
    const std::optional<Token> letter = vocabulary.find("x");
    return letter && allowed.has(*letter);
}

// An object's opening brace by itself, where the vocabulary would have let the model write {" or {} instead.
bool is_bare_brace(std::string_view piece, const TokenMask& allowed, std::string_view answer,
                   const Vocabulary& vocabulary) {
    if (trim_left(piece) != "{" || !vocabulary.find(std::string(piece) + "}")) return false;
    const bool before_value = answer.empty() || answer.ends_with("\":") || answer.ends_with("},");
    return before_value && !allows_text(allowed, vocabulary);
}

// The token for the same step without white space, if there is one.
std::optional<Token> unindented(std::string_view piece, const TokenMask& allowed, std::string_view answer,
                                const Vocabulary& vocabulary) {
    const auto allowed_token = [&](std::string_view text) {
        const std::optional<Token> token = vocabulary.find(text);
        return token && allowed.has(*token) ? token : std::nullopt;
    };
    std::string_view stem = trim_right(piece);
    // A comma after the last member asks for a key that the object cannot have.
    const bool comma = stem.ends_with(',') && !allowed_token(stem);
    stem.remove_suffix(comma ? 1 : 0);
    if (const auto closed = comma ? allowed_token(std::string(stem) + "}") : std::nullopt) return closed;
    // A key's quote belongs to the brace's token, and models write nonsense after one that stands alone.
    if (const auto opened = stem.ends_with('{') ? allowed_token(std::string(stem) + "\"") : std::nullopt) return opened;
    if (!stem.empty()) return contains("\",[]{}", stem.substr(stem.size() - 1)) ? allowed_token(stem) : std::nullopt;
    if (comma) return std::nullopt;
    if (answer.empty() || allows_text(allowed, vocabulary)) return std::nullopt;
    const bool opened = answer.ends_with('{') || answer.ends_with('[');
    if (!opened && !contains(piece, "\n")) return std::nullopt;
    // Where a list may hold values of several kinds, the line end does not say which.
    std::optional<Token> only;
    for (const char next : std::string_view(opened ? "\"{[" : "}]")) {
        const std::optional<Token> token = allowed_token({&next, 1});
        if (token && only) return std::nullopt;
        if (token) only = token;
    }
    return only;
}

}  // namespace

void fold_indentation(std::span<float> logits, const TokenMask& allowed, std::string_view answer,
                      const Vocabulary& vocabulary) {
    for (const auto& [wished, logit] : best_tokens(logits, wishes)) {
        if (!vocabulary.contains(wished)) continue;
        const std::string_view piece = vocabulary.piece(wished);
        const bool indents = trim_right(piece).size() < piece.size() || piece.ends_with(',');
        if (allowed.has(wished) ? !is_bare_brace(piece, allowed, answer, vocabulary) : !indents) continue;
        const std::optional<Token> token = unindented(piece, allowed, answer, vocabulary);
        if (!token || *token == wished) continue;
        float& heir = logits[static_cast<std::size_t>(*token)];
        if (heir == masked) continue;
        heir = std::max(heir, logit) + std::log1p(std::exp(-std::abs(heir - logit)));
        logits[static_cast<std::size_t>(wished)] = masked;
    }
}

}  // namespace surefoot
