// A grammar. GBNF becomes Lark that compiles, and whose lexemes lose no sentence that the GBNF derives.
#include "constraint/gbnf/gbnf.h"

#include "base/utf8.h"
#include "constraint/following.h"
#include "constraint/lark.h"
#include "fuzz/claims.h"

namespace surefoot::fuzz {
namespace {

std::optional<char32_t> character_in(const CharSet& set, std::mt19937& random) {
    for (int attempt = 0; attempt < 20; ++attempt) {
        auto character = static_cast<char32_t>(' ' + random() % 95);
        if (!set.negated && !set.ranges.empty()) {
            const auto [first, last] = set.ranges[random() % set.ranges.size()];
            character = first + static_cast<char32_t>(random() % (last - first + 1));
        }
        if (set.has(character)) return character;
    }
    return std::nullopt;
}

// Nothing, if the derivation grows long or needs a token.
std::optional<std::string> sentence_of(const Expressions& grammar, std::mt19937& random) {
    using Kind = Expression::Kind;
    constexpr std::size_t most_steps = 300;
    std::string text;
    std::vector<std::size_t> stack{0};
    for (std::size_t steps = 0; !stack.empty(); ++steps) {
        const Expression& next = grammar[stack.back()];
        stack.pop_back();
        if (steps + stack.size() > most_steps || next.kind == Kind::OneToken) return std::nullopt;
        if (next.kind == Kind::Sequence) stack.insert(stack.end(), next.parts.rbegin(), next.parts.rend());
        if (next.kind == Kind::Choice) stack.push_back(next.parts[random() % next.parts.size()]);
        if (next.kind == Kind::Repeat)
            stack.insert(stack.end(), std::min(next.repetition.min + random() % 3, next.repetition.max), next.parts[0]);
        if (next.kind != Kind::Characters) continue;
        const std::optional<char32_t> character = character_in(next.characters, random);
        if (!character) return std::nullopt;
        append_utf8(text, *character);
    }
    return text;
}

}  // namespace

void gbnf(std::string_view input) {
    const std::string lark = lark_from_grammar(input);
    // Only llguidance knows which tokens exist.
    if (!is_gbnf(input) || contains(lark, "<")) {
        testing::start_of(lark);
        return;
    }
    const Expressions grammar = parse_gbnf(input);
    std::mt19937 random(1);
    for (int derivation = 0; derivation < 6; ++derivation) {
        const std::optional<std::string> sentence = sentence_of(grammar, random);
        if (!sentence) continue;
        require_no_error("a grammar with a sentence can be followed", [&] {
            Matcher start = testing::start_of(lark);
            require(testing::mask_allows(start, *sentence), "the mask allows every sentence", *sentence);
        });
    }
}

}  // namespace surefoot::fuzz
