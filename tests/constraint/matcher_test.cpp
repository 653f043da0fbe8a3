#include "constraint/matcher.h"

#include <gmock/gmock.h>

#include <thread>

#include "base/json.h"
#include "constraint/lark.h"
#include "constraint/schema.h"
#include "support/expect_error.h"
#include "support/toy_vocabulary.h"

namespace surefoot::testing {
namespace {

using ::testing::ElementsAre;

constexpr Token toy_start = toy_end + 1;

std::string grammar_of(std::string_view schema) { return "start: " + Schema(parse_json(schema, "it")).lark(); }

// Every byte, and then `extra`.
std::shared_ptr<const Vocabulary> bytes_and(const std::vector<Vocabulary::Entry>& extra,
                                            const Vocabulary::Encoder& encoder = nullptr) {
    std::vector<Vocabulary::Entry> entries(256);
    for (std::size_t byte = 0; byte < 256; ++byte) entries[byte].piece = std::string(1, static_cast<char>(byte));
    entries.insert(entries.end(), extra.begin(), extra.end());
    const Vocabulary::Encoder bytewise = [](std::string_view text, bool) { return Tokens(text.begin(), text.end()); };
    return std::make_shared<const Vocabulary>(entries, encoder ? encoder : bytewise, Vocabulary::Framing{});
}

class MatcherTest : public ::testing::Test {
protected:
    void feed(Matcher& matcher, std::string_view text) const {
        for (const Token token : vocabulary->encode(text)) matcher.advance(token);
    }

    std::string forced(Matcher& matcher) const {
        std::string text;
        for (Tokens next; (next = matcher.mask().first(2)).size() == 1 && next[0] != toy_end;) {
            text += vocabulary->piece(next[0]) + "|";
            matcher.advance(next[0]);
        }
        return text;
    }

    std::shared_ptr<const Vocabulary> vocabulary = toy_vocabulary({"x!", "x?"});
    GrammarCompiler compiler{vocabulary};
};

TEST_F(MatcherTest, ForcesDictatedTextInItsUsualTokens) {
    Matcher matcher = compiler.compile(
        grammar_of(R"({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]})"));
    EXPECT_EQ(forced(matcher), R"({"|name|":| "|)");
}

TEST_F(MatcherTest, LeavesTheLastBytesOpenWhereALongerTokenCouldFollow) {
    Matcher matcher = compiler.compile(R"(start: "abx" /[!.]/)");
    EXPECT_EQ(forced(matcher), "a|b|");
    EXPECT_EQ(matcher.forced_bytes(), "x");
    EXPECT_THAT(matcher.mask().first(9), ElementsAre('x', *vocabulary->find("x!")));
}

TEST_F(MatcherTest, DictatedTextHasALimitInBytes) {
    for (const char* endless : {"start: r\nr: \"a\" r", "start: <[257]> /a{70000}/", "start: r\nr: <[257]> r"}) {
        SCOPED_TRACE(endless);
        EXPECT_ERROR(compiler.compile(endless).mask(), TooLarge, "64 KiB");
    }
    EXPECT_THAT(compiler.compile("start: /a{60000}/").mask().first(9), ElementsAre('a'));
    // Only one byte may ever follow, but so may the end.
    EXPECT_THAT(compiler.compile("start: /a{500,}/").mask().first(9), ElementsAre('a'));
    EXPECT_THAT(compiler.compile(R"(start: "yes" "!"*)").mask().first(9), ElementsAre('y'));
}

TEST_F(MatcherTest, ALexemeThatSwallowsTheNextIsNamedWithTheCure) {
    EXPECT_ERROR(compiler.compile("start: A B\nA: /a+/\nB: /ab/"), InvalidConstraint,
                 "the lexeme A can never end, since it swallows the start of B");
    // llguidance's issue 217.
    const std::string think = "start: think <[257]>\nCONTENT: /.+/\n";
    EXPECT_ERROR(compiler.compile(think + R"(think: "<think" ">" CONTENT "</think" ">")"), InvalidConstraint,
                 R"(CONTENT can never end, since it swallows the start of "</think", which must follow it; join them)");
    for (const char* cured : {R"(think[lazy]: "<think>" CONTENT "</think>")", R"(think: "<think>" /[^<]+/ "</think>")",
                              "think: BOTH\nBOTH: \"<think>\" CONTENT \"</think>\""}) {
        Matcher matcher = compiler.compile(think + cured);
        feed(matcher, "<think>Hello</think>");
        EXPECT_TRUE(matcher.mask().has(toy_start)) << cured;
    }
}

TEST_F(MatcherTest, ASwallowingLexemeFailsOnlyTheTextsThatEnterIt) {
    Matcher matcher = compiler.compile(R"(start: "no" | "yes, " /[a-z ]+/ " ok" | /[0-9]+/ ("0" | "."))");
    Matcher other = matcher;
    feed(other, "12");
    EXPECT_TRUE(other.mask().has('.'));
    EXPECT_TRUE(matcher.mask().has('n'));
    matcher.advance('y');
    EXPECT_ERROR(matcher.mask(), InvalidConstraint, R"(/[a-z ]+/ can never end, since it swallows the start of " ok")");
}

TEST_F(MatcherTest, OpenParsesThatPileUpRunOutOfTheirBudget) {
    const Tokens text(3000, 'a');
    const auto follow = [&](const char* lark) {
        Matcher matcher = compiler.compile(lark);
        for (const Token token : text) matcher.advance(token);
    };
    EXPECT_ERROR(follow("start: r \"!\"\nr: C r | C\nC: /[a-z]/"), TooLarge, "ambiguous");
    follow("start: C+ \"!\"\nC: /[a-z]/");
}

TEST_F(MatcherTest, ANegatedClassAdmitsNoNeighbourOfTheSurrogates) {
    Matcher matcher = compiler.compile(lark_from_regex(R"([^\W_])"));
    EXPECT_TRUE(matcher.accepts(vocabulary->encode("a")));
    EXPECT_FALSE(matcher.accepts(vocabulary->encode("\uE000")));
    EXPECT_FALSE(matcher.accepts(vocabulary->encode("\uD7FF")));
}

TEST_F(MatcherTest, ARulesOwnTemperatureIsRefusedByName) {
    EXPECT_ERROR(lark_from_grammar("start: x\nx[lazy, temperature = 2]: /a/"), Unsupported, "temperature");
    EXPECT_EQ(lark_from_grammar(R"(start: "[temperature=2]")"), R"(start: "[temperature=2]")");
}

TEST_F(MatcherTest, AllowsTheEndExactlyWhenTheTextIsComplete) {
    Matcher matcher = compiler.compile("start: /ab?/");
    EXPECT_FALSE(matcher.mask().has(toy_end));
    matcher.advance('a');
    EXPECT_THAT(matcher.mask().first(9), ElementsAre('b', toy_end));
    matcher.advance('b');
    EXPECT_THAT(matcher.mask().first(9), ElementsAre(toy_end));
    EXPECT_FALSE(matcher.accepts(Tokens{'b'}));
    matcher.rollback(2);
    EXPECT_THAT(matcher.mask().first(9), ElementsAre('a'));
}

TEST_F(MatcherTest, AllowsEveryEndTokenAndNeverReadsOneAsText) {
    const GrammarCompiler two_ends(bytes_and({{"</s>", true, true}, {"END", false, true}}));
    Matcher matcher = two_ends.compile("start: /[A-Z]{3}/");
    EXPECT_FALSE(matcher.mask().has(257));
    for (const char c : {'E', 'N', 'D'}) matcher.advance(c);
    EXPECT_THAT(matcher.mask().first(9), ElementsAre(256, 257));
}

TEST_F(MatcherTest, WorksWithoutAnEndToken) {
    Matcher matcher = GrammarCompiler(bytes_and({})).compile("start: /ab?/");
    matcher.advance('a');
    EXPECT_TRUE(matcher.complete());
    EXPECT_THAT(matcher.mask().first(9), ElementsAre('b'));
    matcher.advance('b');
    EXPECT_TRUE(matcher.complete());
    EXPECT_TRUE(matcher.mask().first(1).empty());
}

TEST_F(MatcherTest, ForcesTheRightBytesWhenTheTokenizerNormalizesOrThrows) {
    const Vocabulary::Encoder lowering = [](std::string_view text, bool) { return Tokens(text.size(), 'a'); };
    const Vocabulary::Encoder throwing = [](std::string_view, bool) -> Tokens { throw std::runtime_error("no"); };
    for (const auto& encoder : {lowering, throwing}) {
        Matcher matcher = GrammarCompiler(bytes_and({{"AB"}}, encoder)).compile(R"(start: "ABC")");
        EXPECT_THAT(matcher.mask().first(9), ElementsAre(256));
    }
}

TEST_F(MatcherTest, ControlTokensMatchOnlyWhereTheGrammarNamesThem) {
    EXPECT_FALSE(compiler.compile("start: /.*/").mask().has(toy_start));
    Matcher matcher = compiler.compile(R"(start: "a" <[257]> "b" <|im_end|>)");
    EXPECT_EQ(forced(matcher), "a|<|im_start|>|b|");
    matcher.rollback(2);
    EXPECT_EQ(forced(matcher), "<|im_start|>|b|");
    EXPECT_THAT(matcher.mask().first(9), ElementsAre(toy_end));
}

TEST_F(MatcherTest, ARollbackForgetsTheMaskOfTheAbandonedDraft) {
    Matcher matcher = compiler.compile("start: \"a\" WORD \"!\" | \"b\" WORD \"?\"\nWORD: /[x-z]+/");
    feed(matcher, "ay");
    EXPECT_TRUE(matcher.mask().has('!'));
    matcher.rollback(2);
    feed(matcher, "by");
    EXPECT_FALSE(matcher.mask().has('!'));
    EXPECT_TRUE(matcher.mask().has(*vocabulary->find("x?")));
}

TEST_F(MatcherTest, RollsBackOverATextTokenThatTheGrammarNamesById) {
    const std::string name = std::to_string(*vocabulary->find("name"));
    Matcher matcher = compiler.compile("start: \"a\" <[" + name + "]> \"b\" <[^257]> \"c\"");
    for (int round = 0; round < 2; ++round) {
        EXPECT_EQ(forced(matcher), round == 0 ? "a|name|b|" : "name|b|");
        matcher.advance(*vocabulary->find("true"));
        EXPECT_EQ(forced(matcher), "c|");
        matcher.rollback(4);
    }
}

TEST_F(MatcherTest, AForcedSpanIsForgottenOnlyWhenTheTextBeforeItChanges) {
    Matcher matcher = compiler.compile(R"(start: "a" "123" | "b" "456")");
    matcher.advance('a');
    EXPECT_EQ(forced(matcher), "1|2|3|");
    matcher.rollback(2);
    EXPECT_EQ(forced(matcher), "2|3|");
    matcher.rollback(4);
    matcher.advance('b');
    EXPECT_EQ(forced(matcher), "4|5|6|");
}

TEST_F(MatcherTest, AcceptsAnySplitAndSurvivesBadTokens) {
    Matcher matcher = compiler.compile(R"(start: "name")");
    EXPECT_TRUE(matcher.accepts(Tokens{'n', 'a'}));
    EXPECT_FALSE(matcher.accepts(Tokens{'n', 'b'}));
    EXPECT_FALSE(matcher.accepts(Tokens{100000}));
    EXPECT_FALSE(matcher.accepts(Tokens{-1}));
    EXPECT_EQ(forced(matcher), "name|");
}

TEST_F(MatcherTest, AFailureHarmsNeitherACopyNorTheNextCall) {
    Matcher first = compiler.compile("start: /a[0-9]/");
    first.advance('a');
    Matcher second = first;
    EXPECT_ERROR(first.advance('z'), InvalidConstraint, "refused a token");
    EXPECT_TRUE(first.mask().has('7'));
    EXPECT_TRUE(second.mask().has('7'));
    EXPECT_TRUE(compiler.compile("start: /a[0-9]/").mask().has('a'));
}

TEST_F(MatcherTest, KnowsWhichGrammarsCannotRollBack) {
    EXPECT_FALSE(compiler.compile("start: text\ntext[stop=\"x\"]: /.*/").can_rollback());
    EXPECT_FALSE(compiler.compile("start: text\ntext[max_tokens=3]: /.*/").can_rollback());
    EXPECT_TRUE(compiler.compile("start: \"stop=\" text\ntext[lazy]: /.*x/").can_rollback());
}

TEST_F(MatcherTest, SchemasEmbedSideBySide) {
    const Schema list(parse_json(R"({"type": "array", "items": {"type": "integer"}})", "it"));
    Matcher matcher = compiler.compile("start: head <[257]> (" + list.lark() + " | " + Schema(true).lark() +
                                       " \"!\") " + list.lark() + "\nhead[lazy]: /.*>/\n");
    feed(matcher, "hi>");
    matcher.advance(toy_start);
    feed(matcher, R"([1, "a"]![2])");
    EXPECT_TRUE(matcher.complete());
}

TEST_F(MatcherTest, NamesTheFaultInABadGrammar) {
    EXPECT_ERROR(compiler.compile("start: missing"), InvalidConstraint, "missing");
    EXPECT_ERROR(compiler.compile(std::string(500000, '\n')), TooLarge, "rules");
}

TEST_F(MatcherTest, ALongChainOfRulesDoesNotOverflowTheStack) {
    std::string lark = "start: r0\n";
    for (int i = 0; i < 20000; ++i) lark += "r" + std::to_string(i) + ": /[ab]/ r" + std::to_string(i + 1) + "?\n";
    EXPECT_TRUE(compiler.compile(lark + "r20000: \"c\"\n").mask().has('a'));
}

TEST_F(MatcherTest, CompilesFromSeveralThreads) {
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < 4; ++thread) {
        threads.emplace_back([this] {
            for (int i = 0; i < 70; ++i) {
                const std::string number = std::to_string(i);
                EXPECT_EQ(compiler.compile(lark_from_choices({number})).forced_bytes(), number);
            }
        });
    }
}

}  // namespace
}  // namespace surefoot::testing
