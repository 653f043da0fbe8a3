#include "constraint/lark.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <set>

#include "base/text_file.h"
#include "constraint/following.h"
#include "constraint/gbnf/gbnf.h"
#include "support/expect_error.h"

namespace surefoot::testing {
namespace {

using Texts = std::vector<std::string>;

void expect_language(const std::string& lark, const Texts& members, const Texts& strangers) {
    Matcher matcher = start_of(lark);
    for (const std::string& text : members) EXPECT_TRUE(mask_allows(matcher, text)) << text << " in\n" << lark;
    for (const std::string& text : strangers) EXPECT_FALSE(mask_allows(matcher, text)) << text << " in\n" << lark;
}

void expect_regex(std::string_view regex, const Texts& members, const Texts& strangers) {
    expect_language(lark_from_regex(regex), members, strangers);
}

void expect_grammar(std::string_view grammar, const Texts& members, const Texts& strangers) {
    expect_language(lark_from_grammar(grammar), members, strangers);
}

TEST(Choices, MatchWholeAndLiterally) {
    const Texts choices{"yes", "yes, \"sir\"\n", "a\\b\x7F", "né", std::string(1, '\0')};
    expect_language(lark_from_choices(choices), choices, {"", "ye", "yesyes"});
    expect_language(lark_from_choices({"", "a"}), {"", "a"}, {"aa"});
    expect_language(lark_from_choices({""}), {""}, {"a"});
    EXPECT_ERROR(lark_from_choices({}), InvalidConstraint, "at least one");
    EXPECT_ERROR(lark_from_choices({"\xFF"}), InvalidConstraint, "UTF-8");
}

TEST(Regex, MatchesTheWholeTextWithOrWithoutAnchors) {
    for (const char* regex : {"ab|c", "^(ab|c)$", "^ab$|^c$", R"(\Aab\Z|(^c$))", "^^(ab$|c)"}) {
        expect_regex(regex, {"ab", "c"}, {"", "abc", "xab", "ab\n"});
    }
    expect_regex("", {""}, {"a"});
    expect_regex("(^a)?b*", {"", "abb", "b"}, {"aa"});
}

TEST(Regex, DigitsAndWordsAreAscii) {
    expect_regex(R"(\d+)", {"0123"}, {"٣", "a"});
    expect_regex(R"([\w.]+\W)", {"a_1.é"}, {"éa!"});
    expect_regex(R"([^\d\s]\s\S)", {"٣ x", "a\u00A0b"}, {"1 x", "a  "});
}

TEST(Regex, TakesEcmaAndPythonSpellings) {
    expect_regex(R"(a\!\-\/\<b\>/)", {"a!-/<b>/"}, {"a!-/b/"});
    expect_regex(R"((?P<a>x)(?<b>y)(?#note)z{,2}?)", {"xy", "xyzz"}, {"xyzzz"});
    expect_regex(R"({a}]x{)", {"{a}]x{"}, {"a"});
    expect_regex(R"([\w-.]+[]a][^])", {"a-.]\n"}, {"a,ax"});
    expect_regex(R"(\uD83D\uDE00\u{1F600}\U0001F600\x41\cJ\0)", {std::string("😀😀😀A\n") + '\0'}, {""});
    expect_regex(R"([a&&b~~[]+)", {"a&~["}, {"c"});
    expect_regex(R"((?i)ab(?-i:c)(?s:.).)", {"ABc\nx"}, {"ABC\nx", "abcx\n"});
    expect_regex(R"(\p{Lu}\PL)", {"É1"}, {"é1", "ÉÉ"});
}

TEST(Regex, EnforcesLookaheadsAtTheStart) {
    expect_regex(R"(^(?=.*\d)(?!.*\.\.)(?!ab$)[a-z\d.]{2,})", {"a.1", "ab1"}, {"abc", "a..1", "1"});
}

TEST(Regex, RefusesByNameWhatNoMaskEnforces) {
    EXPECT_ERROR(lark_from_regex(R"((a)\1)"), InvalidConstraint, "backreference");
    EXPECT_ERROR(lark_from_regex("(?P<a>x)(?P=a)"), InvalidConstraint, "backreference");
    EXPECT_ERROR(lark_from_regex("a(?<!b)c"), InvalidConstraint, "lookbehind");
    EXPECT_ERROR(lark_from_regex("a(?=b)."), InvalidConstraint, "lookahead");
    EXPECT_ERROR(lark_from_regex(R"(a\b.)"), InvalidConstraint, "word boundary");
    EXPECT_ERROR(lark_from_regex("a*+a"), InvalidConstraint, "possessive");
    EXPECT_ERROR(lark_from_regex("a$b"), InvalidConstraint, "anchor");
    EXPECT_ERROR(lark_from_regex("(?x) a"), InvalidConstraint, "flag");
}

TEST(Regex, NamesTheColumnOfAFaultAndHasLimits) {
    EXPECT_ERROR(lark_from_regex("ab(c"), InvalidConstraint, "column 5: a ) is missing");
    for (const char* broken : {"a)", "[a", "[b-a]", "*a", "a{2,1}", "\\", R"(\x4)", R"(\p{)", R"(\q)", "(?", "\xFF"}) {
        EXPECT_ERROR(lark_from_regex(broken), InvalidConstraint, "cannot read the regex") << broken;
    }
    EXPECT_ERROR(lark_from_regex(std::string(50000, '(')), TooLarge, "nested");
    EXPECT_ERROR(lark_from_regex("a{99999999999999999999999}"), TooLarge, "repetition");
    EXPECT_ERROR(lark_from_regex(std::string(200000, 'a')), TooLarge, "longer");
}

TEST(Regex, AGroupsNameCannotSwallowPartOfThePattern) {
    for (const char* broken : {R"((?<year\d{4})-(?<month>\d\d))", "(?P<=>a)", "(?P<n[>a)", "(?<>a)"}) {
        EXPECT_ERROR(lark_from_regex(broken), InvalidConstraint, "a group's name") << broken;
    }
    EXPECT_EQ(lark_from_regex("(?<größe_2>a)"), lark_from_regex("(a)"));
}

TEST(Grammar, PassesLarkThrough) {
    const std::string lark = "# a comment with ::=\nstart: \"a ::= b\"\n";
    EXPECT_EQ(lark_from_grammar(lark), lark);
    EXPECT_EQ(lark_from_grammar("\xEF\xBB\xBF" + lark), lark);
}

TEST(Gbnf, ReadsEveryConstruct) {
    expect_grammar(
        "# leading comment\r\n"
        "Item-1 ::= [^\\]\\n-] | \"\\x41\\u00e9\\U0001F600\\\"#\" # not in the string\r\n"
        "root ::= \"<\" Item-1{1,2} ( \",\"\n  digit { 2, } )? .? |\n  | \"!\"+\r\n"
        "digit ::= [0-9]",
        {"<a", "<aAé😀\"#,123\n", "", "!!"}, {"<", "<]", "<-", "<aa,1", "!<"});
}

TEST(Gbnf, RecursesOnEitherSide) {
    expect_grammar(R"g(root ::= "(" root ")" root | "")g", {"", "(())()"}, {"(()", ")("});
    expect_grammar(R"(root ::= root "+" [0-9]+ | [0-9]+)", {"1+23+4"}, {"1+"});
}

TEST(Gbnf, LosesNoSentenceToAGreedyLexer) {
    expect_grammar(R"g(root ::= [a-z]+ "a" | "(" root ")")g", {"(banana)", "aa"}, {"(a)"});
    expect_grammar("root ::= \"a\" tail | \"abd\"\ntail ::= \"bc\" tail?", {"abc", "abcbc", "abd"}, {"ab"});
    expect_grammar("root ::= ws word ws ws root?\nws ::= \" \"*\nword ::= \"in\" | \"int\" | \"to\"", {" into  int"},
                   {"io"});
}

TEST(Gbnf, KeepsSafePartsAsOneLexeme) {
    const Expressions grammar = parse_gbnf(R"(root ::= text | "[" root ("," root)* "]"
                                               text ::= "\"" [^"]* "\"")");
    const std::size_t text = grammar[0].parts[0];
    EXPECT_TRUE(choose_lexemes(grammar)[text]);
    EXPECT_FALSE(choose_lexemes(grammar)[0]);
}

// The sentences of at most `longest` letters, by iterating the definitions to their fixed point.
std::set<std::string> sentences(const Expressions& grammar, std::size_t longest) {
    using Kind = Expression::Kind;
    using Language = std::set<std::string>;
    const auto joined = [&](const Language& first, const Language& second) {
        Language result;
        for (const std::string& a : first) {
            for (const std::string& b : second) {
                if (a.size() + b.size() <= longest) result.insert(a + b);
            }
        }
        return result;
    };
    std::vector<Language> languages(grammar.size());
    for (std::vector<Language> before; std::exchange(before, languages) != languages;) {
        for (std::size_t i = 0; i < grammar.size(); ++i) {
            const Expression& expression = grammar[i];
            Language sequence{""};
            for (const std::size_t part : expression.parts) {
                sequence = joined(sequence, languages[part]);
                if (expression.kind == Kind::Choice) languages[i].merge(Language(languages[part]));
            }
            if (expression.kind == Kind::Repeat) {
                if (expression.repetition.min == 0) sequence.insert("");
                if (expression.repetition.max > 1) sequence.merge(joined(languages[i], sequence));
            }
            if (expression.kind == Kind::Repeat || expression.kind == Kind::Sequence) languages[i].merge(sequence);
            for (const char letter : {'a', 'b'}) {
                if (expression.characters.has(static_cast<char32_t>(letter))) languages[i].insert({letter});
            }
        }
    }
    return languages[0];
}

TEST(Gbnf, RandomGrammarsKeepTheirLanguage) {
    std::mt19937 random(7);
    const Texts atoms{R"("a")", R"("b")", R"("ab")", R"("aab")", R"("ba")", "[ab]", "word", "word", "root", "more"};
    const auto sequence = [&](std::size_t kinds) {
        std::string text;
        for (std::size_t n = 1 + random() % 3; n > 0; --n)
            text += " " + atoms[random() % kinds] + " ?*+    "[random() % 8];
        return text;
    };
    for (int round = 0; round < 60; ++round) {
        const std::string gbnf = "root ::=" + sequence(8) + " |" + sequence(10) + "\nmore ::=" + sequence(10) + " |" +
                                 sequence(6) + "\nword ::=" + sequence(6);
        const std::set<std::string> language = sentences(parse_gbnf(gbnf), 4);
        Matcher matcher = start_of(lark_from_grammar(gbnf));
        for (unsigned code = 1; code < 32; ++code) {
            std::string text;
            for (unsigned bits = code; bits > 1; bits /= 2) text += "ab"[bits % 2];
            ASSERT_EQ(mask_allows(matcher, text), language.contains(text)) << text << " in\n" << gbnf;
        }
    }
}

// The crate that pins llama.cpp ships the guide of its grammars folder, whose examples are whole grammars.
TEST(Gbnf, TakesTheGrammarsOfThePinnedLlamaCpp) {
    Texts grammars;
    for (const auto& entry : std::filesystem::directory_iterator(SUREFOOT_LLAMA_DIR "/grammars")) {
        const std::string text = read_text_file(entry.path());
        if (entry.path().extension() == ".gbnf") grammars.push_back(text);
        for (std::size_t at = 0; (at = text.find("```", at)) != std::string::npos;) {
            const std::size_t begin = text.find('\n', at);
            at = text.find("```", begin) + 3;
            const std::string block = text.substr(begin, at - 3 - begin);
            if (block.find("\nroot ::=") != std::string::npos && block.find("<think>") == std::string::npos) {
                grammars.push_back(block);
            }
        }
    }
    ASSERT_GE(grammars.size(), 3U);
    std::mt19937 random(1);
    for (const std::string& grammar : grammars) {
        const Matcher start = start_of(lark_from_grammar(grammar));
        EXPECT_NO_THROW(random_text(start, random)) << grammar;
    }
}

TEST(Gbnf, TranslatesTokens) {
    EXPECT_THAT(lark_from_grammar("root ::= <|a|> !<[7]>* <[7]>"),
                ::testing::AllOf(::testing::HasSubstr("<|a|>"), ::testing::HasSubstr("<[^7]>*")));
    EXPECT_ERROR(lark_from_grammar("root ::= !</think>"), InvalidConstraint, "by its id");
}

TEST(Gbnf, NamesTheLineOfAFault) {
    EXPECT_ERROR(lark_from_grammar("root ::= a\na ::= \"x\" b"), InvalidConstraint,
                 "line 2, column 11: the rule \"b\" is not defined");
    EXPECT_ERROR(lark_from_grammar("start ::= \"x\""), InvalidConstraint, "\"root\" is not defined");
    EXPECT_ERROR(lark_from_grammar("root ::= \"x\"\nroot ::= \"y\""), InvalidConstraint, "defined twice");
    for (const char* body : {"\"x", "[x", "(\"x\"", "\"x\")", "*", R"("\q")", "\"x\"{2,1}", "\"x\"{", "<", "<[x]>"}) {
        EXPECT_ERROR(lark_from_grammar(std::string("root ::= ") + body), InvalidConstraint, "line 1") << body;
    }
    EXPECT_ERROR(lark_from_grammar("root ::= " + std::string(100000, '(')), TooLarge, "nested");
}

}  // namespace
}  // namespace surefoot::testing
