#include "speculative/speller.h"

#include "base/text.h"

namespace surefoot {
namespace {

constexpr std::size_t most_known = 1 << 15;

}  // namespace

std::optional<Token> Speller::first_token(std::string_view text) {
    if (const auto control = vocabulary_->control_at(text)) return control;
    // A token almost never spans two words, or runs into a control token.
    text = text.substr(0, lookahead);
    text = text.substr(0, text.find(' ', text.find_first_not_of(blanks)));
    for (std::size_t i = 1; i < text.size(); ++i) {
        if (vocabulary_->control_at(text.substr(i))) text = text.substr(0, i);
    }
    if (known_.size() >= most_known) known_.clear();
    const auto [entry, is_new] = known_.try_emplace(std::string(text));
    if (is_new) {
        const Tokens tokens = vocabulary_->encode(text);
        if (!tokens.empty()) entry->second = tokens[0];
    }
    return entry->second;
}

}  // namespace surefoot
