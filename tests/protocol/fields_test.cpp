// What the server makes of fields that OpenAI's readers do not know, and of what clients send for "none".
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "chat/harness.h"
#include "support/expect_error.h"

namespace surefoot::testing {
namespace {

using ::testing::ElementsAre;

struct LenientReading {
    explicit LenientReading(const std::string& fields) {
        Json body = json(R"({"messages": [{"role": "user", "content": "Hi"}]})");
        body.update(json(fields));
        openai::ResponseOptions unused;
        request = openai::read_chat(body, {}, unused, &unknown);
    }

    UnknownFields unknown{.strict = false};
    ChatRequest request;
};

std::string param_refused_in(const std::string& fields) {
    try {
        return "nothing, with " + std::to_string(LenientReading(fields).unknown.ignored.size()) + " ignored";
    } catch (const Error& error) {
        EXPECT_THAT(error.what(), ::testing::HasSubstr(error.param()));
        return error.param();
    }
}

TEST(UnknownFields, OneThatCannotConstrainTheAnswerIsIgnoredAndNamed) {
    for (const char* name : {"verbosity", "prompt_cache_options", "keep_alive", "reasoning_format", "top_a", "think",
                             "num_ctx", "web_search_options", "max_turns", "include_reasoning"}) {
        const std::string fields = dump_compact({{name, "on"}});
        EXPECT_THAT(LenientReading(fields).unknown.ignored, ElementsAre(name));
        EXPECT_ERROR(chat_request(json(fields)), Unsupported, name);
    }
    EXPECT_THAT(LenientReading(R"({"tools": [{"function": {"name": "a", "cache": 1}}]})").unknown.ignored,
                ElementsAre("tools[0].function.cache"));
}

TEST(UnknownFields, OneThatCouldConstrainTheAnswerIsRefusedByName) {
    for (const char* name : {"guided_json", "guided_choice", "guidedRegex", "format", "response_fromat",
                             "responseFormat", "structured_output", "output_schema", "ebnf", "gramar", "tool_choise",
                             "functions", "stop_sequences", "bad_words", "max_token", "n_predict"}) {
        EXPECT_EQ(param_refused_in(dump_compact({{name, Json::object()}})), name);
    }
    EXPECT_EQ(param_refused_in(R"({"extra_body": {"guided_regex": "a+"}})"), "extra_body.guided_regex");
    EXPECT_EQ(param_refused_in(R"({"text": {"format": {"type": "json_object"}}})"), "text.format");
    EXPECT_EQ(param_refused_in(R"({"tools": [{"function": {"name": "a", "paramters": {}}}]})"),
              "tools[0].function.paramters");
    EXPECT_ERROR(LenientReading(R"({"response_fromat": {}})"), Unsupported, "did you mean response_format?");
}

TEST(UnknownFields, OneThatIsSwitchedOffConstrainsNothing) {
    EXPECT_THAT(
        LenientReading(R"({"format": "", "functions": [], "min_tokens": 0, "json_mode": false})").unknown.ignored,
        ElementsAre("format", "functions", "min_tokens", "json_mode"));
}

TEST(UnknownFields, AHostedToolIsLeftOutUnlessTheChoiceDemandsIt) {
    const std::string both = R"({"tools": [{"type": "web_search"}, {"function": {"name": "a"}}], "tool_choice": )";
    const LenientReading reading(both + R"("required"})");
    EXPECT_THAT(reading.unknown.ignored, ElementsAre("tools[0].web_search"));
    EXPECT_THAT(reading.request.tools, ElementsAre(::testing::Field(&ToolDefinition::name, "a")));

    EXPECT_EQ(param_refused_in(both + R"({"type": "web_search"}})"), "tool_choice.type");
    EXPECT_EQ(param_refused_in(both + R"({"type": "allowed_tools",
        "allowed_tools": {"mode": "required", "tools": [{"type": "web_search"}]}}})"),
              "tool_choice.allowed_tools.tools[0].type");
    EXPECT_EQ(param_refused_in(R"({"tools": [{"type": "web_search"}], "tool_choice": "required"})"), "tools[0].type");
    EXPECT_EQ(param_refused_in(R"({"tools": [{"type": "functoin", "name": "a"}]})"), "tools[0].type");
}

TEST(Clients, MinusOneTokensIsNoLimitAndAnEmptyStopStringIsNone) {
    const std::string text = "one two three four five six seven eight nine ten eleven twelve";
    Bot bot("", "Count:");
    for (const Json& stop : {Json(""), json(R"(["", "?"])")}) {
        const Json reply =
            bot.ask(text, {{"prompt", "Count:"}, {"max_tokens", -1}, {"stop", stop}}, Endpoint::Completion);
        EXPECT_EQ(reply["choices"][0]["text"], text);
        EXPECT_EQ(reply["choices"][0]["finish_reason"], "stop");
    }
}

TEST(Clients, AnOverflowHasOpenAisCodeAndSentence) {
    const Json error = openai::error_json(
        Error(ErrorCode::ContextOverflow, Phrase("it is long; shorten the prompt"), "messages", Overflow{300, 256}));
    EXPECT_EQ(error["code"], "context_length_exceeded");
    EXPECT_EQ(error["message"],
              "This model's maximum context length is 256 tokens. However, your messages resulted in 300 tokens. "
              "Please shorten the prompt. (context_length_exceeded)");
}

}  // namespace
}  // namespace surefoot::testing
