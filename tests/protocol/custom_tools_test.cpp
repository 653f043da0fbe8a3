// A custom tool's grammar, inside a call of each kind of format.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <regex>

#include "constraint/following.h"
#include "constraint/text_grammar.h"
#include "responses_harness.h"
#include "support/expect_error.h"

namespace surefoot::testing {
namespace {

// Free lines that end in a line feed: escaped, its backslash could also go on with the line.
constexpr const char* edits_grammar = R"(
start: "BEGIN" LF edit+ "END" LF?
edit: "@ " /.+/ LF line*  // a file
line: ("+" | "-") /.*/ LF -> changed
%import common.LF
)";
constexpr const char* sums_grammar = R"lark(
?start: sum
sum: atom
   | sum "+" atom
atom: NUMBER | ESCAPED_STRING | "(" sum ")"
%import common (NUMBER, ESCAPED_STRING)
%ignore /[ \n]/
)lark";

struct Sentences {
    TextGrammar grammar;
    std::vector<std::string> good;
    std::vector<std::string> bad;
};

std::vector<Sentences> sentences() {
    return {
        {TextGrammar::of_lark(edits_grammar),
         {"BEGIN\n@ a.c\n+puts(\"\\n\");\n-\tø\n+\nEND", "BEGIN\n@ END\nEND\n"},
         {"", "BEGIN\nEND", "BEGIN\n@ a\n+x", "BEGIN\n@ a\n*x\nEND"}},
        {TextGrammar::of_lark(sums_grammar),
         {"1", "((((((((1.5 + \"a\\\"\")))))))) +\n2e3"},
         {"(1", "1 +", "1 1", "\"a"}},
        {TextGrammar::of_lark(R"(start: "a".."c"~2..3 ["x"i] WORD{2}
                                 WORD.2: "\t" /\p{P}/ | /k/i)"),
         {"abXKk", "ccc\t\"\t!"},
         {"akk", "abcakk", "abk", "ab\tak"}},
        {TextGrammar::of_regex(R"((?i)^[^a]\d{2}|\\$)"), {"\"12", "\n00", "\\"}, {"A12", "b1", "\\\\"}},
    };
}

TEST(TextGrammar, TheEscapedFormHoldsTheSameSentences) {
    for (const auto& [grammar, good, bad] : sentences()) {
        Matcher escaped = start_of("start: " + grammar.lark("\"", TextGrammar::Spelling::Escaped, "\""));
        for (const bool expected : {true, false}) {
            for (const std::string& text : expected ? good : bad) {
                EXPECT_EQ(grammar.matches(text), expected) << text;
                EXPECT_EQ(mask_allows(escaped, dump_compact(Json(text))), expected) << text;
            }
        }
    }
}

TEST(TextGrammar, WhateverTheMaskAllowsIsAJsonStringThatMatches) {
    const std::string source = R"((["\\\n\x01a-c]{1,3}\t)+[^\x20-\x7E]?)";
    const std::regex oracle(R"((["\\\n\x01a-c]{1,3}\t)+[^\x20-\x7E]{0,4})");  // which counts bytes
    const Matcher start =
        start_of("start: " + TextGrammar::of_regex(source).lark("\"", TextGrammar::Spelling::Escaped, "\""));
    std::mt19937 random(1);
    int finished = 0;
    for (int i = 0; i < 50; ++i) {
        const std::optional<std::string> text = random_text(start, random);
        if (!text) continue;
        ++finished;
        EXPECT_TRUE(std::regex_match(json(*text).get<std::string>(), oracle)) << *text;
    }
    EXPECT_GT(finished, 25);
}

TEST(TextGrammar, WhatCannotBeEnforcedIsRefusedByName) {
    EXPECT_ERROR(TextGrammar::of_regex("a(?=b)"), Unsupported, "lookahead");
    EXPECT_ERROR(TextGrammar::of_regex(R"((a)\1)"), Unsupported, "backreference");
    EXPECT_ERROR(TextGrammar::of_lark("start: %json {}"), Unsupported, "directive");
    EXPECT_ERROR(TextGrammar::of_lark("start: <|im_end|>"), Unsupported, "<");
    EXPECT_ERROR(TextGrammar::of_lark("start[lazy]: /a+/"), Unsupported, "attributes");
    EXPECT_ERROR(TextGrammar::of_lark("start: \"a\"\nstart: \"b\""), InvalidConstraint, "twice");
    EXPECT_ERROR(TextGrammar::of_lark("begin: \"a\""), InvalidConstraint, "\"start\" is not defined");
    EXPECT_ERROR(TextGrammar::of_lark("start: " + std::string(1000, '(')), TooLarge, "nested");
    for (const char* cut : {"", "?", "start", "start: \"a", "start: \"\\", "start: /a\\", "start: (a", "start: a~",
                            "start: \"a\"..", "start: a ->", "%import common.", "%import common (LF,", "start: a)"})
        EXPECT_ERROR(TextGrammar::of_lark(cut), InvalidConstraint, "line 1") << cut;
}

struct CallFormat {
    std::string name;
    std::vector<std::string> markers;
    std::string before;
    std::string after;
    bool escapes = false;

    std::string call(const std::string& input) const {
        return before + (escapes ? dump_compact(Json(input)) : input) + after;
    }
};

void PrintTo(const CallFormat& format, std::ostream* out) { *out << format.name; }

std::vector<CallFormat> call_formats() {
    const std::vector<std::string> tags{"<tool_call>", "</tool_call>"};
    return {
        {"hermes", tags, "<tool_call>\n{\"name\": \"edit\", \"arguments\": {\"input\": ", "}}\n</tool_call>", true},
        {"python", {"<|calls|>", "<|/calls|>"}, "<|calls|>[edit(input=", ")]<|/calls|>", true},
        {"xml", tags, "<tool_call>\n<function=edit>\n<parameter=input>\n", "\n</parameter>\n</function>\n</tool_call>"},
        {"pairs",
         {"<tool_call>", "</tool_call>", "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"},
         "<tool_call>edit<arg_key>input</arg_key><arg_value>",
         "</arg_value></tool_call>"},
        {"delimited",
         {"<|tool_call>", "<tool_call|>", "<|q|>"},
         "<|tool_call>call:edit{input:<|q|>",
         "<|q|>}<tool_call|>"},
        {"typed",
         {"｜ML｜"},
         "\n\n<｜ML｜calls>\n<｜ML｜invoke name=\"edit\">\n<｜ML｜arg name=\"input\" string=\"true\">",
         "</｜ML｜arg>\n</｜ML｜invoke>\n</｜ML｜calls>"},
    };
}

Json with_custom_tool(const char* syntax, const std::string& definition) {
    Json tool{{"type", "custom"}, {"name", "edit"}};
    if (syntax != nullptr) tool["format"] = {{"type", "grammar"}, {"syntax", syntax}, {"definition", definition}};
    return {{"tools", Json::array({tool})}};
}

class CustomTools : public ::testing::TestWithParam<CallFormat> {};

TEST_P(CustomTools, AnInputThatFollowsItsGrammarArrivesAsTheModelWroteIt) {
    ResponsesApi api(GetParam().name, GetParam().markers);
    const std::string text = "BEGIN\n@ a.c\n+puts(\"ø\\n\");\n-\tx\nEND";
    const std::vector<std::pair<Json, std::string>> cases{
        {with_custom_tool("lark", edits_grammar), text},
        {with_custom_tool("lark", sums_grammar), "((1 + \"a\")) +\n2"},
        {with_custom_tool("regex", R"([\s\S]+)"), text},
        {with_custom_tool(nullptr, ""), text}};
    for (const auto& [fields, input] : cases) {
        const std::vector<Json> events = api.stream(fields, GetParam().call(input));
        ASSERT_EQ(events.back()["type"], "response.completed") << events.back();
        const Json& call = events.back()["response"]["output"].back();
        EXPECT_EQ(call["type"], "custom_tool_call");
        EXPECT_EQ(call["input"], input);
        EXPECT_EQ(deltas_in(events, "response.custom_tool_call_input"), input);

        Json next = fields;
        next["input"] = Json::array({Json{{"role", "user"}, {"content", "Hi"}}, call});
        EXPECT_THAT(api.prompt(next), ::testing::HasSubstr(GetParam().call(input)));
    }
}

TEST_P(CustomTools, TheMaskKeepsAnInputInItsGrammar) {
    ResponsesApi api(GetParam().name, GetParam().markers);
    const Json response = api.ask(with_custom_tool("regex", R"(\d{3}-"[a-c]")"), GetParam().call("12x-\"z\""));
    EXPECT_THAT(response["output"].back()["input"].get<std::string>(), ::testing::MatchesRegex("12[0-9]-\"[a-c]\""));
}

INSTANTIATE_TEST_SUITE_P(Formats, CustomTools, ::testing::ValuesIn(call_formats()),
                         ::testing::PrintToStringParamName());

TEST(CustomTool, AnInputThatIsReadOnlyUpToAClosingTagInsideItIsNoCall) {
    ResponsesApi api("xml", {});
    const std::string reply =
        "<tool_call>\n<function=edit>\n<parameter=input>\n(a\n</parameter>\n</function>\n</tool_call>"
        ")\n</parameter>\n</function>\n</tool_call>";
    const std::vector<Json> events = api.stream(with_custom_tool("regex", R"(\([^)]*\))"), reply);
    EXPECT_EQ(events.back()["type"], "response.failed");
    EXPECT_EQ(events.back()["response"]["output"], Json::array());
}

}  // namespace
}  // namespace surefoot::testing
