#include "constraint/following.h"

#include <cctype>

#include "constraint/token_tables.h"

namespace surefoot::testing {

Matcher start_of(const std::string& lark) {
    static const GrammarCompiler compiler(byte_vocabulary());
    return compiler.compile(lark);
}

Matcher start_of(const Schema& schema) { return start_of("start: " + schema.lark()); }

bool mask_allows(Matcher& matcher, std::string_view text) {
    std::size_t taken = 0;
    for (; taken < text.size() && matcher.mask().has(static_cast<unsigned char>(text[taken])); ++taken) {
        matcher.advance(static_cast<unsigned char>(text[taken]));
    }
    const bool allowed = taken == text.size() && matcher.complete();
    matcher.rollback(taken);
    return allowed;
}

std::optional<std::string> random_text(Matcher matcher, std::mt19937& random) {
    constexpr std::size_t longest = 2000;
    std::string text;
    while (text.size() < longest) {
        Tokens choices = matcher.mask().first(256);
        if (choices.empty() || (matcher.complete() && random() % 3 == 0)) return text;
        const auto prefer = [&](auto wanted) {
            Tokens kept = choices;
            std::erase_if(kept, [&](Token byte) { return !wanted(byte); });
            if (!kept.empty()) choices = std::move(kept);
        };
        // Closing grows likelier as the text grows. Most other bytes are letters and digits, as in real answers.
        if (random() % 600 < 100 + text.size() / 2) {
            prefer([](Token byte) { return byte == '"' || byte == '}' || byte == ']' || byte == ',' || byte == '@'; });
        } else if (choices.size() > 30 && random() % 8 != 0) {
            prefer([](Token byte) { return std::isalnum(byte) != 0; });
        }
        const Token byte = choices[random() % choices.size()];
        matcher.advance(byte);
        text += static_cast<char>(byte);
    }
    return std::nullopt;
}

}  // namespace surefoot::testing
