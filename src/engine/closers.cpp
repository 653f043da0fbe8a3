#include "engine/closers.h"

#include <algorithm>
#include <string>

#include "base/text.h"
#include "sampling/logits.h"
#include "sampling/logits_processor.h"

namespace surefoot {

void mask_unmeant_closers(std::span<float> logits, const TokenMask& allowed, std::string_view answer,
                          const Vocabulary& vocabulary) {
    constexpr std::size_t most_options = 4096;  // between values; inside a string nearly every token is one
    Tokens options = allowed.first(most_options);
    if (options.size() == most_options) return;
    std::erase_if(options, [&](Token token) {
        return !vocabulary.contains(token) || logits[static_cast<std::size_t>(token)] == masked;
    });
    const std::string last(answer.substr(answer.empty() ? 0 : answer.size() - 1));
    const auto leaves_empty = [&](Token token) {
        const std::string text = last + vocabulary.piece(token);
        const std::string_view start = trim_left(std::string_view(text).substr(last == ":" ? 1 : 0));
        return start.starts_with("{}") || start.starts_with("[]");
    };
    if (std::ranges::none_of(options, leaves_empty) || std::ranges::all_of(options, leaves_empty)) return;

    const Token wanted = best_tokens(logits, 1).front().token;
    if (allowed.has(wanted) || !vocabulary.contains(wanted)) return;
    const std::string text = last + vocabulary.piece(wanted);
    const std::string_view written = trim_right(text);
    if (written.size() == text.size() || !(written.ends_with('{') || written.ends_with('['))) return;
    for (const Token token : options) {
        if (leaves_empty(token)) logits[static_cast<std::size_t>(token)] = masked;
    }
}

}  // namespace surefoot
