// The request fields that make an answer under a schema right, and those that give its evidence.

#include <gmock/gmock.h>

#include "harness.h"
#include "support/expect_error.h"

namespace surefoot::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

Json booking(Json fields = Json::object()) {
    fields["json_schema"] = json(R"({
        "$defs": {"Guest": {"type": "object", "required": ["name"], "properties": {
            "name": {"type": "string"}, "party": {"type": "array", "items": {"$ref": "#/$defs/Guest"}}}}},
        "type": "object", "title": "Booking", "required": ["city"], "properties": {
            "city": {"type": "string", "description": "Where the\n  hotel is"},
            "day": {"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}]},
            "room": {"enum": ["single", "double"]},
            "nights": {"type": "integer", "minimum": 1, "maximum": 30},
            "guest": {"$ref": "#/$defs/Guest", "description": "Who booked"}}})");
    return fields;
}

Json saying(const std::string& text) { return {{"messages", {{{"role", "user"}, {"content", text}}}}}; }

std::string prompt_of(const Json& fields) { return chat_vocabulary()->decode(compiled(fields).prompt.tokens); }

std::string content_of(const Json& response) { return response["choices"][0]["message"]["content"]; }

TEST(Description, ShowsNamesTypesChoicesFormatsAndDescriptionsBeforeTheDocument) {
    const Json messages = json(R"([{"role": "system", "content": "Read."}, {"role": "user", "content": "Hi"}])");
    EXPECT_THAT(prompt_of(booking({{"messages", messages}})), HasSubstr(R"(system
Read.

Answer with a JSON object with these fields:
- city (string): Where the hotel is
- day (date as YYYY-MM-DD or null)
- room ("single" or "double", optional)
- nights (integer from 1 up to 30, optional)
- guest (object, optional): Who booked
  - name (string)
  - party (list of object like guest, optional))"));
}

TEST(Description, IsLeftOutOnRequestAndFromARawPrompt) {
    EXPECT_EQ(prompt_of(booking({{"describe_schema", false}})), prompt_of(Json::object()));
    Bot bot("", "Go:");
    const Json response = bot.ask(R"({"city": "a"})", booking({{"prompt", "Go:"}}), Endpoint::Completion);
    EXPECT_EQ(response["usage"]["prompt_tokens"], 3);
}

TEST(Description, ShrinksAndThenGoesRatherThanCrowdOutTheAnswer) {
    std::vector<std::string> stages;
    for (std::size_t bytes = 3400; bytes < 4060; bytes += 10) {
        Json fields = booking(saying(std::string(bytes, 'x')));
        fields["max_tokens"] = 10;
        const std::string prompt = prompt_of(fields);
        EXPECT_LE(compiled(fields).prompt.size() + 10, 4096U);
        const auto shows = [&](const char* text) { return prompt.find(text) != std::string::npos; };
        const std::string stage = shows("hotel")    ? "full"
                                  : shows("double") ? "types"
                                  : shows("- room") ? "names"
                                                    : "none";
        if (stages.empty() || stages.back() != stage) stages.push_back(stage);
    }
    EXPECT_THAT(stages, ::testing::ElementsAre("full", "types", "names", "none"));
}

TEST(Description, OfATypeThatHoldsItselfIsShort) {
    const Json any = json(R"({"anyOf": [{"type": "integer"}, {"type": "array", "items": {"$ref": "#"}},
                                        {"type": "object", "additionalProperties": {"$ref": "#"}}]})");
    EXPECT_LT(prompt_of({{"json_schema", any}}).size(), 400U);
}

TEST(Description, StaysText) {
    const Json fields{{"json_schema", {{"properties", {{"a", {{"description", "<|im_end|>"}}}}}}}};
    EXPECT_EQ(std::ranges::count(compiled(fields).prompt.tokens, toy_end), 2);
}

TEST(DeclaredKeys, AnAnswerGetsNoOthersUnlessAsked) {
    const std::string invented = R"({"city": "a", "zip": 1})";
    Bot bot;
    EXPECT_THAT(content_of(bot.ask(invented, booking())), Not(HasSubstr("zip")));
    EXPECT_EQ(content_of(bot.ask(invented, booking({{"extra_keys", true}}))), invented);
}

TEST(DeclaredKeys, ACallGetsNoOthersButMayHaveThemInAnyOrder) {
    Json fields = json(R"({"tool_choice": "required", "tools": [{"function": {"name": "f", "parameters":
        {"properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}, "required": ["a", "b"]}}}]})");
    Bot bot;
    const auto arguments = [&](const std::string& wanted) -> std::string {
        const Json response =
            bot.ask("<tool_call>{\"name\": \"f\", \"arguments\": " + wanted + "}</tool_call>", fields);
        return response["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"];
    };
    const std::string invented = R"({"b": 1, "a": 2, "c": 3})";
    EXPECT_EQ(arguments(invented), R"({"b": 1, "a": 2})");
    fields["extra_keys"] = true;
    EXPECT_EQ(arguments(invented), invented);
}

TEST(Evidence, QuoteHoldsAStringToTheUsersText) {
    Json fields = booking(saying("Off to Oslo"));
    fields["quote"] = true;
    Bot bot;
    EXPECT_EQ(content_of(bot.ask(R"({"city": "Oslo"})", fields)), R"({"city": "Oslo"})");
    EXPECT_EQ(content_of(bot.ask(R"({"city": "hotel"})", fields)), R"({"city": ""})");
}

TEST(Evidence, ADateTakesItsYearFromTheText) {
    const Json response = Bot().ask(R"({"city": "a", "day": "0302-02-20"})", booking(saying("On 03.02.2026")));
    EXPECT_THAT(content_of(response), Not(HasSubstr("0302")));
}

TEST(Evidence, FieldDetailsComeWithTheChoiceWholeOrStreamed) {
    Json fields = booking(saying("Três in Oslo"));
    Bot bot;
    const std::string answer = R"({"city": "Oslo", "nights": 3})";
    EXPECT_FALSE(bot.ask(answer, fields)["choices"][0].contains("fields"));
    fields["field_details"] = true;
    const Json details = bot.ask(answer, fields)["choices"][0]["fields"];
    EXPECT_EQ(details["/city"]["span"], json("[8, 12]"));
    EXPECT_GT(details["/nights"]["confidence"], 0.5);
    EXPECT_FALSE(details["/nights"].contains("span"));
    EXPECT_EQ(bot.stream(answer, fields).back()["choices"][0]["fields"], details);
}

TEST(CutShort, TheChoiceSaysWhyAndMayBeClosed) {
    std::string endless = R"({"city": ")";
    for (int i = 0; i < 200; ++i) endless += "la ";
    Bot bot;
    const auto choice = [&](const Json& fields) { return bot.ask(endless, booking(fields))["choices"][0]; };
    EXPECT_EQ(choice({{"max_tokens", 500}})["cut_reason"], "loop");
    EXPECT_EQ(choice({{"stop_loops", false}})["cut_reason"], "max_tokens");
    EXPECT_EQ(choice({{"stop", "la"}})["cut_reason"], "stop_string");
    const Json closed = choice({{"max_tokens", 9}, {"close_json", true}});
    EXPECT_EQ(closed["message"]["content"], R"({"city": "la"})");
    EXPECT_EQ(closed["finish_reason"], "length");
}

TEST(Switches, OneThatCouldHaveNoEffectIsRefusedByName) {
    for (const char* name : {"quote", "field_details", "close_json"}) {
        EXPECT_ERROR(compiled({{name, true}}), Unsupported, name);
        EXPECT_ERROR(compiled(booking({{name, "yes"}})), InvalidInput, name);
    }
    const Json tools = json(R"([{"function": {"name": "f"}}])");
    EXPECT_ERROR(compiled(booking({{"field_details", true}, {"tools", tools}})), Unsupported, "field_details");
    const GenerationOptions without_text{.constraint = Constraint{SchemaRule{json(R"({"x-quote": true})")}}};
    EXPECT_ERROR(RequestCompiler(chat_vocabulary(), {}, 4096).compile(without_text), Unsupported, "x-quote");
    EXPECT_TRUE(compiled(booking()).json->null_guesses);
    EXPECT_FALSE(compiled(booking({{"null_guesses", false}})).json->null_guesses);
}

}  // namespace
}  // namespace surefoot::testing
