#include <gtest/gtest.h>

#include "base/text.h"
#include "chat/markup.h"
#include "harness.h"

namespace surefoot::testing {
namespace {

// How a family's template writes calls, and what its models write for get_weather(city, days) and then get_time().
struct Family {
    std::string name;
    std::string calls;
    std::string one;
    std::string two;
};

void PrintTo(const Family& family, std::ostream* out) { *out << family.name; }

std::vector<Family> families() {
    const std::string arguments = R"({"city": "Tromsø \"}\"", "days": 3})";
    const std::string weather = R"({"name": "get_weather", "arguments": )" + arguments + "}";
    const std::string time = R"({"name": "get_time", "arguments": {}})";
    const auto each = [](const std::string& gap, const std::string& body) {
        return "{% for call in m.tool_calls %}{% set c = call.function %}{% if not loop.first %}{{ '" + gap +
               "' }}{% endif %}" + body + "{% endfor %}";
    };
    const std::string object = R"({"name": "{{ c.name }}", "arguments": {{ c.arguments | tojson }}})";
    const std::string xml =
        "<tool_call>\n<function=get_weather>\n<parameter=city>\nTromsø "
        "\"}\"\n</parameter>\n<parameter=days>\n3\n</parameter>\n</function>\n</tool_call>";
    const std::string strict_id = "{% if call.id | length != 9 %}{{ raise_exception('bad id') }}{% endif %}";
    return {
        {"hermes", each("\\n", "<tool_call>\n" + object + "\n</tool_call>"),
         "<tool_call>\n" + weather + "\n</tool_call>",
         "<tool_call>\n" + weather + "\n</tool_call>\n<tool_call>\n" + time + "\n</tool_call>"},
        {"qwen_xml",
         each("\\n",
              "<tool_call>\n<function={{ c.name }}>\n{% for k, v in c.arguments | items %}<parameter={{ k }}>\n{{ v "
              "}}\n</parameter>\n{% endfor %}</function>\n</tool_call>"),
         xml, xml + "\n<tool_call>\n<function=get_time>\n</function>\n</tool_call>"},
        {"mistral_nemo", "[TOOL_CALLS][" + each(", ", strict_id + object) + "]", "[TOOL_CALLS][" + weather + "]",
         "[TOOL_CALLS][" + weather + ", " + time + "]"},
        {"mistral_v3", "[TOOL_CALLS] [" + each(", ", strict_id + object) + "]", "[TOOL_CALLS] [" + weather + "]",
         "[TOOL_CALLS] [" + weather + ", " + time + "]"},
        {"mistral", each("", strict_id + "[TOOL_CALLS]{{ c.name }}[ARGS]{{ c.arguments | tojson }}"),
         "[TOOL_CALLS]get_weather[ARGS]" + arguments,
         "[TOOL_CALLS]get_weather[ARGS]" + arguments + "[TOOL_CALLS]get_time[ARGS]{}"},
        {"llama3",
         "{% if m.tool_calls | length > 1 %}{{ raise_exception('one call') }}{% endif %}" +
             each("", R"({"name": "{{ c.name }}", "parameters": {{ c.arguments | tojson }}})"),
         R"({"name": "get_weather", "parameters": )" + arguments + "}", ""},
        {"generic", "", "<tool_call>" + weather + "</tool_call>",
         "<tool_call>" + weather + "</tool_call>\n<tool_call>" + time + "</tool_call>"},
    };
}

class Calls : public ::testing::TestWithParam<Family> {
protected:
    static Json with_tools(const std::string& more = "{}") {
        Json fields = json(R"({"tools": [
            {"type": "function", "function": {"name": "get_weather", "parameters": {"type": "object", "required": ["city"], "additionalProperties": false,
                "properties": {"city": {"type": "string"}, "days": {"type": "integer"}}}}},
            {"type": "function", "function": {"name": "get_weather_alerts", "parameters": {"type": "object", "required": ["level"], "additionalProperties": false,
                "properties": {"level": {"enum": ["red"]}}}}},
            {"type": "function", "function": {"name": "get_time"}}]})");
        fields.update(json(more));
        return fields;
    }

    // Asks whole and streamed, and requires the same message.
    Json choice(const std::string& reply, const Json& fields) {
        Json whole = bot_.ask(reply, fields)["choices"][0];
        Json streamed = message_from(bot_.stream(reply, fields));
        EXPECT_EQ(functions_of(streamed), functions_of(whole["message"]));
        EXPECT_EQ(streamed["content"], whole["message"]["content"]);
        return whole;
    }

    static std::string functions_of(const Json& message) {
        std::string text;
        for (const Json& call : message.value("tool_calls", Json::array())) {
            text += call["function"]["name"].get<std::string>() + call["function"]["arguments"].get<std::string>();
        }
        return text;
    }

    // The first call, with other text in place of the city.
    static std::string with_city(const std::string& city) {
        std::string reply = GetParam().one;
        const std::size_t begin = reply.find("Troms");
        return reply.replace(begin, reply.find(GetParam().name == "qwen_xml" ? "\n" : "\", \"days", begin) - begin,
                             city);
    }

    const std::string weather_ = R"(get_weather{"city": "Tromsø \"}\"", "days": 3})";
    Bot bot_{template_with(GetParam().calls)};
};

TEST_P(Calls, AutoGivesProseOrACall) {
    const Json call = choice(GetParam().one, with_tools());
    EXPECT_EQ(functions_of(call["message"]), weather_);
    EXPECT_EQ(call["finish_reason"], "tool_calls");
    EXPECT_TRUE(call["message"]["content"].is_null());

    const Json prose = choice("It is <b>{cold}</b> [T <tool", with_tools());
    EXPECT_EQ(prose["message"]["content"], "It is <b>{cold}</b> [T <tool");
    EXPECT_EQ(prose["finish_reason"], "stop");
    if (GetParam().name == "llama3") return;
    const Json both = choice("Let me look.\n" + GetParam().one, with_tools());
    EXPECT_EQ(both["message"]["content"], "Let me look.");
    EXPECT_EQ(functions_of(both["message"]), weather_);
}

TEST_P(Calls, TheChoiceOfToolIsEnforced) {
    EXPECT_EQ(choice("Hello! How can I help?", with_tools(R"({"tool_choice": "required"})"))["finish_reason"],
              "tool_calls");
    const Json named =
        choice(GetParam().one,
               with_tools(R"({"tool_choice": {"type": "function", "function": {"name": "get_weather_alerts"}}})"));
    EXPECT_EQ(functions_of(named["message"]), R"(get_weather_alerts{"level": "red"})");
    const Json allowed = choice(GetParam().one, with_tools(R"({"tool_choice": {"type": "allowed_tools", "allowed_tools":
        {"mode": "required", "tools": [{"type": "function", "function": {"name": "get_time"}}]}}})"));
    EXPECT_EQ(functions_of(allowed["message"]), "get_time{}");
    EXPECT_EQ(functions_of(choice(GetParam().one, with_tools(R"({"tool_choice": "none"})"))["message"]), "");
}

TEST_P(Calls, WithNoToolAllowedThePromptStaysAndNoCallBegins) {
    const Json none = with_tools(R"({"max_tokens": 60, "tool_choice": {"type": "allowed_tools", "allowed_tools":
        {"mode": "auto", "tools": []}}})");
    const Json refused = bot_.ask(GetParam().one, none);
    EXPECT_FALSE(
        refused["choices"][0]["message"]["content"].get<std::string>().starts_with(GetParam().one.substr(0, 11)));
    EXPECT_EQ(refused["usage"]["prompt_tokens"], bot_.ask(GetParam().one, with_tools())["usage"]["prompt_tokens"]);
    EXPECT_EQ(choice("It is 3 < 4.", none)["message"]["content"], "It is 3 < 4.");
}

TEST_P(Calls, TwoStreamedCallsHaveTheirOwnIndexAndIdAndArriveInPieces) {
    const std::string reply = GetParam().two.empty() ? GetParam().one : GetParam().two;
    EXPECT_EQ(functions_of(choice(reply, with_tools(R"({"parallel_tool_calls": false})"))["message"]), weather_);
    const std::vector<Json> chunks = Bot(template_with(GetParam().calls)).stream(reply, with_tools());
    EXPECT_GT(chunks.size(), 8U);
    if (GetParam().two.empty()) return;
    const Json message = message_from(chunks);
    EXPECT_EQ(functions_of(message), weather_ + "get_time{}");
    EXPECT_NE(message["tool_calls"][0]["id"], message["tool_calls"][1]["id"]);
}

TEST_P(Calls, WithAResponseFormatTheReplyIsAValidCallOrAValidAnswer) {
    const Json fields = with_tools(R"({"response_format": {"type": "json_schema", "json_schema": {"schema":
        {"type": "object", "properties": {"name": {"type": "string"}}, "additionalProperties": {"type": "integer"}}}}})");
    EXPECT_EQ(functions_of(choice(GetParam().one, fields)["message"]), weather_);
    for (const char* answer : {R"({"name": "get_weather"})", R"({"name": "Ada", "age": 36})", R"({"age": 36})"}) {
        EXPECT_EQ(choice(answer, fields)["message"]["content"], answer);
    }
    EXPECT_NE(choice("Prose.", fields)["message"]["content"], "Prose.");
}

TEST_P(Calls, ACallThatIsCutShortIsNotHandedOver) {
    const int whole = bot_.ask(GetParam().one, with_tools())["usage"]["completion_tokens"];
    int cuts_without_a_call = 0;
    for (int limit = 1; limit < whole - 1; limit += 3) {
        const Json cut = bot_.ask(GetParam().one, with_tools(R"({"tool_choice": "required", "max_tokens": )" +
                                                             std::to_string(limit) + "}"))["choices"][0];
        EXPECT_EQ(cut["finish_reason"], "length");
        const std::string calls = functions_of(cut["message"]);
        EXPECT_TRUE(calls.empty() || calls == weather_) << calls;
        cuts_without_a_call += calls.empty() ? 1 : 0;
    }
    EXPECT_GT(cuts_without_a_call, 8);
    EXPECT_EQ(bot_.ask(GetParam().one, with_tools(R"({"stop": "days"})"))["choices"][0]["finish_reason"], "length");
}

TEST_P(Calls, TheNextTurnHitsTheCacheHoweverTheClientSpellsTheCall) {
    Json fields = with_tools();
    const Json first = bot_.ask(GetParam().one, fields);
    Json call = first["choices"][0]["message"];
    call["tool_calls"][0]["function"]["arguments"] = R"({ "days":3,"city":"Troms\u00f8 \"}\"" })";
    fields["messages"] = {{{"role", "user"}, {"content", "Hi"}},
                          call,
                          {{"role", "tool"}, {"tool_call_id", call["tool_calls"][0]["id"]}, {"content", "Snow."}}};
    const Json second = bot_.ask("It snows.", fields);
    EXPECT_EQ(second["choices"][0]["message"]["content"], "It snows.");
    // The forced end of a call is never fed, so it is not in the cache.
    const int first_turn = first["usage"]["total_tokens"];
    EXPECT_GE(second["usage"]["prompt_tokens_details"]["cached_tokens"], first_turn - 30);
    EXPECT_GT(second["usage"]["prompt_tokens_details"]["cached_tokens"],
              first["usage"]["prompt_tokens"].get<int>() + 25);
}

TEST_P(Calls, EarlierParallelCallsAndTheirResultsRender) {
    const Json fields = with_tools(
        R"({"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": null, "tool_calls": [
            {"id": "call_with_a_long_id", "function": {"name": "get_time", "arguments": ""}}, {"id": "b", "function": {"name": "gone", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "b", "content": "second result"}, {"role": "tool", "tool_call_id": "call_with_a_long_id", "content": "first result"}]})");
    const std::string prompt =
        chat_vocabulary()->decode(compiled(fields, template_with(GetParam().calls)).prompt.tokens);
    for (const char* part : {"get_weather_alerts", "gone", "first result", "second result"})
        EXPECT_TRUE(contains(prompt, part)) << prompt;
}

TEST_P(Calls, OneAwkwardToolIsCheckedAfterwardsAndDisablesNoOther) {
    Json fields = with_tools();
    fields["tools"][0]["function"]["parameters"]["properties"]["city"]["pattern"] = R"(^(?!(.)\1))";
    const Json mended = choice(with_city("aa"), fields);
    EXPECT_EQ(mended["finish_reason"], "tool_calls");
    EXPECT_FALSE(contains(functions_of(mended["message"]), "\"aa\""));
    EXPECT_EQ(functions_of(choice(with_city("ab"), fields)["message"]), R"(get_weather{"city": "ab", "days": 3})");
}

TEST_P(Calls, ARandomModelGivesValidCallsOrSaysThatItWasCutShort) {
    const Schema schema(with_tools()["tools"][0]["function"]["parameters"]);
    int calls = 0;
    for (int seed = 0; seed < 25; ++seed) {
        Json fields = with_tools(
            R"({"temperature": 1, "max_tokens": 150, "tool_choice": {"function": {"name": "get_weather"}}})");
        fields["seed"] = seed;
        fields["logit_bias"] = {{"34", 3}};
        const Json result = bot_.ask(with_city("x").substr(0, seed * 4), fields)["choices"][0];
        if (result["finish_reason"] == "length") continue;
        ++calls;
        EXPECT_FALSE(schema.check(result["message"]["tool_calls"][0]["function"]["arguments"].get<std::string>()));
    }
    EXPECT_GT(calls, 0);
}

TEST_P(Calls, AViolationLiesWithinAnyPrefixOfAReply) {
    const ChatTemplate chat(template_with(GetParam().calls), chat_vocabulary());
    const format::ReplyPlan plan(chat.reply_format(), chat.vocabulary(), tools_of(chat_request(with_tools())), {});
    const std::string& reply = GetParam().one;
    const Tokens tokens = encode_markup(reply, *chat.vocabulary());
    EXPECT_FALSE(plan.check({reply, tokens}));
    for (std::size_t size = 0; size < reply.size(); ++size) {
        const Violation violation = plan.check({std::string_view(reply).substr(0, size), tokens}).value_or(Violation{});
        EXPECT_LE(violation.begin, violation.end);
        EXPECT_LE(violation.end, size);
    }
}

INSTANTIATE_TEST_SUITE_P(Formats, Calls, ::testing::ValuesIn(families()));

}  // namespace
}  // namespace surefoot::testing
