// OpenAI's Responses API on scripted replies. tests/e2e/test_openai_sdk.py holds it to the official package's types.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "responses_harness.h"
#include "support/expect_error.h"

namespace surefoot::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string weather_call =
    "<tool_call>\n{\"name\": \"weather\", \"arguments\": {\"city\": \"Oslo\"}}\n</tool_call>";
const std::string full_reply = "<think>\nIt asks.\n</think>\n\nOne moment.\n" + weather_call;

Json with_weather(const std::string& more = "{}") {
    Json fields = json(R"({"tools": [{"type": "function", "name": "weather",
        "parameters": {"properties": {"city": {"type": "string"}}, "required": ["city"]}}]})");
    fields.update(json(more));
    return fields;
}

// Without "response." and without repeats.
std::vector<std::string> types_of(const std::vector<Json>& events) {
    std::vector<std::string> types;
    for (const Json& event : events) {
        EXPECT_EQ(event["sequence_number"], &event - events.data());
        const std::string type = event["type"].get<std::string>();
        const std::string name = type.substr(type.find('.') + 1);
        if (types.empty() || types.back() != name) types.push_back(name);
    }
    return types;
}

Json without_ids(Json items) {
    for (Json& item : items) {
        item.erase("id");
        item.erase("call_id");
    }
    return items;
}

std::string text_of(const Json& response) { return response["output"].back()["content"][0]["text"]; }

TEST(Responses, EventsBuildEachItemInTurn) {
    ResponsesApi api;
    const std::vector<Json> events = api.stream(with_weather(), full_reply);
    EXPECT_THAT(types_of(events),
                ElementsAre("created", "in_progress", "output_item.added", "content_part.added", "reasoning_text.delta",
                            "reasoning_text.done", "content_part.done", "output_item.done", "output_item.added",
                            "content_part.added", "output_text.delta", "output_text.done", "content_part.done",
                            "output_item.done", "output_item.added", "function_call_arguments.delta",
                            "function_call_arguments.done", "output_item.done", "completed"));
    EXPECT_EQ(deltas_in(events, "response.reasoning_text"), "It asks.");
    EXPECT_EQ(deltas_in(events, "response.output_text"), "One moment.");
    EXPECT_EQ(deltas_in(events, "response.function_call_arguments"), R"({"city": "Oslo"})");

    const Json& output = events.back()["response"]["output"];
    for (const Json& event : events) {
        if (event["type"] != "response.output_item.done") continue;
        EXPECT_EQ(event["item"], output.at(event["output_index"].get<std::size_t>()));
    }
    const Json whole = api.ask(with_weather(), full_reply);
    EXPECT_EQ(without_ids(whole["output"]), without_ids(output));
    EXPECT_GT(whole["usage"]["input_tokens_details"]["cached_tokens"], 0);
    EXPECT_THAT(whole["usage"]["output_tokens_details"]["reasoning_tokens"].get<int>(),
                ::testing::AllOf(::testing::Ge(2), ::testing::Le(8)));  // 8 bytes, in pieces of 1 to 5
}

TEST(Responses, ACallThatIsCutShortIsNeverDone) {
    ResponsesApi api;
    const std::string call =
        "<tool_call>\n{\"name\": \"weather\", \"arguments\": {\"city\": \"Llanfairpwllgwyngyllgogerych"
        "wyrndrobwllllantysiliogogogoch, which lies on the island of Anglesey\"}}\n</tool_call>";
    const Json fields = with_weather(R"({"max_output_tokens": 60})");
    const std::vector<Json> events = api.stream(fields, call);
    EXPECT_THAT(types_of(events), ElementsAre("created", "in_progress", "output_item.added",
                                              "function_call_arguments.delta", "incomplete"));
    for (const Json& response : {events.back()["response"], api.ask(fields, call)}) {
        EXPECT_EQ(response["status"], "incomplete");
        EXPECT_EQ(response["incomplete_details"]["reason"], "max_output_tokens");
        EXPECT_EQ(response["output"], Json::array());
    }
    EXPECT_EQ(api.ask({{"max_output_tokens", 2}}, "A long answer, too long.")["output"][0]["status"], "incomplete");
}

TEST(Responses, AnAnswerThatCannotBeMadeValidFailsTheStream) {
    ResponsesApi api;
    const std::vector<Json> events = api.stream(json(R"({"text": {"format": {"type": "json_schema", "schema":
        {"type": "array", "minItems": 3, "maxItems": 3, "uniqueItems": true,
         "items": {"type": "string", "pattern": "^[ab]$"}}}}})"));
    EXPECT_THAT(types_of(events), ElementsAre("created", "in_progress", "error", "failed"));
    EXPECT_EQ(events.back()["response"]["status"], "failed");
    EXPECT_THAT(events.back()["response"]["error"]["message"].get<std::string>(), HasSubstr("uniqueItems"));
}

TEST(Responses, EveryWayToContinueGivesThePromptOfTheWholeConversation) {
    ResponsesApi api;
    const Json first = api.ask(with_weather(R"({"instructions": "Be brief."})"), full_reply);
    const Json result{{"type", "function_call_output"}, {"call_id", first["output"][2]["call_id"]}, {"output", "Rain"}};
    const Json question = json(R"({"role": "user", "content": [{"type": "input_text", "text": "Hi"}]})");
    Json by_id = with_weather();
    by_id.update({{"previous_response_id", first["id"]}, {"input", Json::array({result})}});
    Json by_items = with_weather();
    Json by_references = with_weather();
    by_items["input"] = by_references["input"] = Json::array({question});
    for (const Json& item : first["output"]) {
        by_items["input"].push_back(item);
        by_references["input"].push_back({{"type", "item_reference"}, {"id", item["id"]}});
    }
    by_items["input"].push_back(result);
    by_references["input"].push_back(result);
    const std::string conversation = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n" + full_reply +
                                     "<|im_end|>\n<|im_start|>tool\nRain<|im_end|>\n<|im_start|>assistant\n";
    for (const Json& fields : {by_id, by_items, by_references}) {
        const std::string prompt = api.prompt(fields);
        EXPECT_THAT(prompt, ::testing::EndsWith(conversation));
        EXPECT_THAT(prompt, Not(HasSubstr("Be brief.")));
    }

    const Json second = api.ask(by_id, "It rains.");
    ASSERT_TRUE(api.store.erase(first["id"].get<std::string>()));
    EXPECT_THAT(api.prompt({{"previous_response_id", second["id"]}}), HasSubstr(conversation + "It rains."));
    EXPECT_ERROR(api.ask(by_id), InvalidInput, "previous_response_id names no response");
    EXPECT_ERROR(api.ask(by_references), NotFound, "input[1].id names no item");
}

TEST(Responses, StoreFalseKeepsNothing) {
    ResponsesApi api;
    const Json response = api.ask({{"store", false}}, "Hello.");
    EXPECT_EQ(api.store.find(response["id"].get<std::string>()), nullptr);
    EXPECT_EQ(api.store.find_item(response["output"][0]["id"].get<std::string>()), nullptr);
}

TEST(Responses, TheLeastRecentlyUsedLeavesAFullStore) {
    const auto entry = [](const char* id, std::size_t bytes) {
        return responses::Stored{.id = id, .input = {Message::of(Role::User, std::string(bytes, 'x'))}};
    };
    for (const auto& [count, bytes] : {std::pair<std::size_t, std::size_t>{2, 1'000'000}, {100, 25'000}}) {
        responses::Store store(count, bytes);
        store.add(entry("a", 10'000));
        store.add(entry("b", 10'000));
        store.find("a");
        store.add(entry("c", 10'000));
        store.add(entry("huge", 2'000'000));
        EXPECT_TRUE(store.find("a") && store.find("c"));
        EXPECT_FALSE(store.find("b") || store.find("huge"));
    }
}

TEST(Responses, ToolsOfOneNameStayApartInTheirNamespaces) {
    ResponsesApi api;
    Json fields = json(R"({"tools": [{"type": "web_search"},
        {"type": "namespace", "name": "mail", "description": "Letters.", "tools": [{"type": "function", "name": "list"}]},
        {"type": "namespace", "name": "disk", "tools": [{"type": "function", "name": "list"},
                                                        {"type": "function", "name": "free"}]}]})");
    const std::string reply = "<tool_call>\n{\"name\": \"disk__list\", \"arguments\": {}}\n</tool_call>";
    const Json call = api.ask(fields, reply)["output"][0];
    EXPECT_EQ(call["namespace"], "disk");
    EXPECT_EQ(call["name"], "list");
    EXPECT_THAT(api.unknown.ignored, ElementsAre("tools[0].web_search"));

    fields["input"] = Json::array({Json{{"role", "user"}, {"content", "Hi"}}, call});
    EXPECT_THAT(api.prompt(fields), ::testing::AllOf(HasSubstr(reply), HasSubstr("Letters.")));
    fields["tool_choice"] = {{"type", "function"}, {"name", "free"}};
    EXPECT_EQ(api.ask(fields, reply)["output"][0]["name"], "free");
    fields["tool_choice"] =
        json(R"({"type": "allowed_tools", "mode": "required", "tools": [{"name": "list", "namespace": "mail"}]})");
    EXPECT_EQ(api.ask(fields, reply)["output"][0]["namespace"], "mail");
}

TEST(Responses, TheFormatAndSurefootsOwnFieldsHold) {
    ResponsesApi api;
    Json fields = json(R"({"input": "We fly to Lisbon.", "text": {"verbosity": "low", "format": {"type": "json_schema",
        "name": "a", "schema": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}}}})");
    EXPECT_EQ(text_of(api.ask(fields, R"({"city": "Lisboa"})")), R"({"city": "Lisboa"})");
    EXPECT_THAT(api.unknown.ignored, ElementsAre("text.verbosity"));
    fields.update({{"quote", true}, {"field_details", true}});
    const Json quoted = api.ask(fields, R"({"city": "Lisboa"})");
    EXPECT_EQ(text_of(quoted), R"({"city": "Lisbon"})");
    EXPECT_EQ(quoted["fields"]["/city"]["span"], Json::array({10, 16}));
    EXPECT_TRUE(json(text_of(api.ask(json(R"({"text": {"format": {"type": "json_object"}}})"), "No."))).is_object());

    const auto sample = [&](int seed) {
        return api.ask({{"temperature", 2}, {"seed", seed}, {"max_output_tokens", 12}, {"ignore_eos", true}})["output"];
    };
    EXPECT_EQ(without_ids(sample(1)), without_ids(sample(1)));
    EXPECT_NE(without_ids(sample(1)), without_ids(sample(2)));
}

TEST(Responses, NoEffortMeansNoThought) {
    EXPECT_THAT(ResponsesApi().prompt(json(R"({"reasoning": {"effort": "none"}})")), HasSubstr("</think>"));
    EXPECT_THAT(ResponsesApi().prompt(json(R"({"reasoning": {"effort": "high"}})")), Not(HasSubstr("</think>")));
}

TEST(Responses, LogProbabilitiesAreThoseOfTheText) {
    ResponsesApi api;
    const Json fields = with_weather(R"({"include": ["message.output_text.logprobs"], "top_logprobs": 2})");
    for (const Json& response : {api.ask(fields, full_reply), api.stream(fields, full_reply).back()["response"]}) {
        std::string spelled;
        for (const Json& entry : response["output"][1]["content"][0]["logprobs"]) {
            spelled += entry["token"].get<std::string>();
            EXPECT_EQ(entry["top_logprobs"].size(), 2U);
        }
        EXPECT_EQ(trim(spelled), "One moment.");
    }
}

TEST(Responses, TruncationDropsTheOldestTurnsOnlyOnRequest) {
    ResponsesApi api;
    Json fields{{"instructions", "Be brief."}, {"input", Json::array()}};
    for (const std::string& text :
         {"first" + std::string(40'000, '\x7F'), std::string("second"), std::string("third")}) {
        fields["input"].push_back({{"role", "user"}, {"content", text}});
    }
    EXPECT_ERROR(api.ask(fields), ContextOverflow, "32768");
    fields["truncation"] = "auto";
    EXPECT_THAT(api.prompt(fields),
                ::testing::AllOf(HasSubstr("Be brief."), Not(HasSubstr("first")), HasSubstr("second")));
}

TEST(Responses, AnErrorNamesItsField) {
    const std::vector<std::pair<const char*, const char*>> cases{
        {R"({"background": true})", "background"},
        {R"({"conversation": "conv_1"})", "conversation"},
        {R"({"prompt": {"id": "p"}})", "prompt"},
        {R"({"input": []})", "input"},
        {R"({"input": 3})", "input"},
        {R"({"input": [{"role": "tool", "content": ""}]})", "input[0].role"},
        {R"({"input": [{"role": "user"}]})", "input[0].content"},
        {R"({"input": [{"role": "user", "content": [{"type": "input_audio"}]}]})", "input[0].content[0].type"},
        {R"({"input": [{"type": "compaction"}]})", "input[0].type"},
        {R"({"input": [{"id": "msg_1"}]})", "input[0].id"},
        {R"({"max_output_tokens": 0})", "max_output_tokens"},
        {R"({"truncation": "middle"})", "truncation"},
        {R"({"reasoning": {"effort": "vast"}})", "reasoning.effort"},
        {R"({"text": {"fromat": {"type": "json_object"}}})", "text.fromat"},
        {R"({"text": {"format": {"type": "json_schema", "schema": {"type": 3}}}})", "text.format.schema"},
        {R"({"text": {"format": {"type": "json_object"}}, "grammar": "root ::= \"a\""})", "text.format"},
        {R"({"tools": [{"type": "web_search"}], "tool_choice": {"type": "web_search"}})", "tool_choice.type"},
        {R"({"tools": [{"type": "function", "name": "a"}], "tool_choice": {"name": "b"}})", "tool_choice.name"},
        {R"({"tools": [{"type": "function", "name": "a", "input_schema": {}}]})", "tools[0].input_schema"},
        {R"({"tools": [{"type": "custom", "name": "a", "format": {"type": "grammar", "syntax": "lark",
             "definition": "start: missing"}}]})",
         "tools[0].format.definition"},
    };
    ResponsesApi api;
    for (const auto& [fields, param] : cases) {
        try {
            api.ask(json(fields));
            ADD_FAILURE() << "accepted " << fields;
        } catch (const Error& error) {
            EXPECT_EQ(error.param(), param) << error.what();
            EXPECT_THAT(error.what(), HasSubstr(param));
        }
    }
}

}  // namespace
}  // namespace surefoot::testing
