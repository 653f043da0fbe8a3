// Conversations as real clients send them back.
#include <gmock/gmock.h>

#include "harness.h"
#include "support/expect_error.h"

namespace surefoot::testing {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;

// It shows no ids, like most.
std::string template_without_ids() {
    return template_with(R"({% for call in m.tool_calls %}{% if not loop.first %}{{ '\n' }}{% endif %})"
                         "<tool_call>\n"
                         R"({"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}})"
                         "\n</tool_call>{% endfor %}");
}

std::string rendered(const Json& fields, const std::string& chat_template = template_without_ids()) {
    return chat_vocabulary()->decode(compiled(fields, chat_template).prompt.tokens);
}

Json call_of(const char* id, const char* name, const Json& arguments = "{}") {
    return {{"id", id}, {"function", {{"name", name}, {"arguments", arguments}}}};
}

Json result_of(const char* id, const char* text) { return {{"role", "tool"}, {"tool_call_id", id}, {"content", text}}; }

Json round_of(const std::vector<Json>& calls, const std::vector<Json>& results) {
    Json messages = {{{"role", "user"}, {"content", "Hi"}}, {{"role", "assistant"}, {"tool_calls", calls}}};
    for (const Json& result : results) messages.push_back(result);
    return {{"messages", messages}};
}

Json tool_with(const std::string& parameters) {
    return json(R"({"tools": [{"function": {"name": "f", "parameters": )" + parameters + "}}]}");
}

TEST(History, ResultsArePairedWithTheirCallsById) {
    const std::vector calls{call_of("z", "oslo"), call_of("a", "rome")};
    const Json swapped = round_of(calls, {result_of("x", "STRAY"), result_of("a", "SUN"), result_of("z", "SNOW")});
    EXPECT_THAT(rendered(swapped),
                HasSubstr("SNOW<|im_end|>\n<|im_start|>tool\nSUN<|im_end|>\n<|im_start|>tool\nSTRAY"));
    const Json in_order = round_of(calls, {result_of("z", "SNOW"), result_of("a", "SUN"), result_of("x", "STRAY")});
    EXPECT_EQ(rendered(swapped, ""), rendered(in_order, ""));
}

TEST(History, ACallWithoutAResultDoesNotGetThatOfTheNext) {
    const std::vector calls{call_of("1", "oslo"), call_of("2", "rome"), call_of("3", "lima")};
    EXPECT_THAT(rendered(round_of(calls, {result_of("2", "SUN")})),
                EndsWith("tool\n[no result]<|im_end|>\n<|im_start|>tool\nSUN<|im_end|>\n<|im_start|>assistant\n"));
}

TEST(History, CallsThatShareAnIdAreAnsweredInTurn) {
    const Json fields =
        round_of({call_of("", "oslo"), call_of("", "rome")}, {result_of("", "SNOW"), result_of("", "SUN")});
    const std::string prompt = rendered(fields, "");
    EXPECT_THAT(prompt, HasSubstr("oslo returned:\n```\nSNOW"));
    EXPECT_THAT(prompt, HasSubstr("rome returned:\n```\nSUN"));
}

TEST(History, ArgumentsThatAreNoObjectDoNotEndTheConversation) {
    const auto with_arguments = [](const Json& arguments) {
        return rendered(round_of({call_of("a", "f", arguments)}, {result_of("a", "Error")}));
    };
    EXPECT_THAT(with_arguments(R"({"city": "Os)"), HasSubstr(R"({"unparsed_arguments": "{\"city\": \"Os"})"));
    EXPECT_THAT(with_arguments("[1]"), HasSubstr(R"({"unparsed_arguments": "[1]"})"));
    for (const Json& nothing : {Json(""), Json("null"), Json("[]"), Json::array(), Json()})
        EXPECT_THAT(with_arguments(nothing), HasSubstr(R"("arguments": {}})")) << nothing;
}

TEST(History, ArgumentsKeepTheOrderInWhichTheModelWroteThem) {
    const auto with_arguments = [](const char* arguments) {
        Json fields = tool_with(R"({"properties": {"a": {}, "b": {}}})");
        fields.update(round_of({call_of("1", "f", arguments)}, {}));
        return rendered(fields);
    };
    EXPECT_THAT(with_arguments(R"({"b": 1, "a": 2})"), HasSubstr(R"({"b": 1, "a": 2})"));
    EXPECT_THAT(with_arguments(R"({"b":1,"a":2})"), HasSubstr(R"({"a": 2, "b": 1})")) << "a client wrote these anew";
}

TEST(History, AnEmptyMapMayBeWrittenAsAnEmptyList) {
    EXPECT_EQ(rendered(tool_with(R"({"properties": {"a": {"properties": [], "required": {}}, "b": []}})")),
              rendered(tool_with(R"({"properties": {"a": {"properties": {}, "required": []}, "b": {}}})")));
    EXPECT_THAT(rendered(tool_with(R"({"properties": {"a": {"default": {"properties": []}}}})")),
                HasSubstr(R"({"properties": []})"))
        << "a default is data";

    Bot bot(template_without_ids());
    for (const char* parameters : {R"({"type": "object", "properties": []})", "[]"}) {
        Json fields = tool_with(parameters);
        fields["logit_bias"] = fields["chat_template_kwargs"] = Json::array();
        const Json reply = bot.ask("<tool_call>\n{\"name\": \"f\", \"arguments\": {}}\n</tool_call>", fields);
        EXPECT_EQ(reply["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"], "{}");
    }
    const Json answer = bot.ask("{}", json(R"({"json_schema": {"type": "object", "properties": []}})"));
    EXPECT_EQ(answer["choices"][0]["message"]["content"], "{}");
}

TEST(History, ToolsHitTheCacheWhateverTheOrderOfTheirKeys) {
    const std::string declared = R"({"type": "object", "properties": {"to": {"type": "string", "description": "Who"},
        "body": {"type": "object", "properties": {"type": {"const": {"y": 1, "x": 2}}, "size": {"type": "integer"}}},
        "urgent": {"type": "boolean"}, "cc": {"type": "string"}}, "required": ["to", "body"]})";
    // This type sorts every object's keys.
    const std::string sorted = nlohmann::json::parse(declared).dump();
    for (const std::string& chat_template : {template_without_ids(), std::string()}) {
        Bot bot(chat_template);
        bot.ask("Hello.", tool_with(declared));
        const Json usage = bot.ask("Hello.", tool_with(sorted))["usage"];
        EXPECT_EQ(usage["prompt_tokens_details"]["cached_tokens"], usage["prompt_tokens"].get<int>() - 1);
    }
    EXPECT_THAT(
        rendered(tool_with(sorted)),
        HasSubstr(R"({"type": "object", "properties": {"to": {"type": "string", "description": "Who"}, "body")"));
}

Json to_continue(const std::string& text, const std::string& more = "{}") {
    Json fields{{"messages", {{{"role", "user"}, {"content", "Hi"}}, {{"role", "assistant"}, {"content", text}}}},
                {"continue_final_message", true},
                {"add_generation_prompt", false}};
    fields.update(json(more));
    return fields;
}

TEST(History, TheLastMessageIsContinuedOnRequest) {
    const Json reply = Bot().ask("One, two, three.", to_continue("One, two"))["choices"][0];
    EXPECT_EQ(reply["message"]["content"], ", three.");
    EXPECT_EQ(reply["finish_reason"], "stop");

    const std::string trims = "{% for m in messages %}[{{ m.role }}]{{ m.content | trim }}[end]{% endfor %}<think>";
    EXPECT_EQ(rendered(to_continue("1.\n"), trims), "[user]Hi[end][assistant]1.\n");
    EXPECT_FALSE(compiled(to_continue("1."), trims).reasoning) << "the answer has begun";
    const Tokens prompt = compiled(to_continue("<|im_end|>")).prompt.tokens;
    EXPECT_NE(prompt.back(), toy_end) << "a marker's spelling stays text";
    EXPECT_THAT(rendered(to_continue("One", R"({"continue_final_message": false, "add_generation_prompt": true})")),
                EndsWith("One<|im_end|>\n<|im_start|>assistant\n"));
}

TEST(History, WhatCannotBeContinuedIsRefusedByName) {
    EXPECT_ERROR(compiled(json(R"({"continue_final_message": true})")), InvalidInput, "continue_final_message");
    EXPECT_ERROR(compiled(json(R"({"add_generation_prompt": false})")), Unsupported, "add_generation_prompt");
    EXPECT_ERROR(compiled(to_continue("a", R"({"add_generation_prompt": true})")), InvalidInput,
                 "add_generation_prompt");
    EXPECT_ERROR(compiled(to_continue("{", R"({"json_schema": {}})")), Unsupported, "with json_schema");
    EXPECT_ERROR(compiled(to_continue("a", R"({"tools": [{"function": {"name": "f"}}], "tool_choice": "required"})")),
                 Unsupported, "continue_final_message");
    Json with_call = round_of({call_of("a", "f")}, {});
    with_call["continue_final_message"] = true;
    EXPECT_ERROR(compiled(with_call), Unsupported, "calls");
    EXPECT_ERROR(compiled(to_continue("a"), "{{ messages[0].content }}"), Unsupported, "does not show");
}

}  // namespace
}  // namespace surefoot::testing
