#include <gtest/gtest.h>

#include "base/text.h"
#include "harness.h"
#include "support/expect_error.h"

namespace surefoot::testing {
namespace {

Request parse(const std::string& fields, const std::string& chat_template = "") {
    return compiled(json(fields), chat_template);
}

std::string prompt_of(const std::string& fields, const std::string& chat_template = "") {
    return chat_vocabulary()->decode(parse(fields, chat_template).prompt.tokens);
}

TEST(Request, EachOptionReachesTheEngine) {
    const Request request =
        parse(R"({"temperature": 0.5, "top_k": 7, "top_p": 0.25, "min_p": 0.125, "seed": 18446744073709551615,
        "repetition_penalty": 1.5, "repeat_last_n": 9, "presence_penalty": 1, "frequency_penalty": -1, "logit_bias": {"65": -100},
        "max_completion_tokens": 12.0, "stop": "x", "logprobs": true, "top_logprobs": 3, "cache_prompt": false, "ignore_eos": true,
        "prediction": {"type": "content", "content": "soon"}, "user": "u", "tools": null})");
    const Sampler& sampler = request.sampling.sampler;
    EXPECT_EQ(std::tuple(sampler.temperature, sampler.top_k, sampler.top_p, sampler.min_p, sampler.seed),
              std::tuple(0.5F, 7U, 0.25F, 0.125F, ~0ULL));
    const Penalties& penalties = request.sampling.penalties;
    EXPECT_EQ(std::tuple(penalties.repeat, penalties.repeat_window, penalties.presence, penalties.frequency),
              std::tuple(1.5F, 9U, 1.0F, -1.0F));
    EXPECT_EQ(request.sampling.bias.terms, (std::vector<std::pair<Token, float>>{{65, -100}, {toy_end, masked}}));
    EXPECT_EQ(std::tuple(request.max_tokens, request.stop.at(0), request.logprobs, request.use_cache),
              std::tuple(12U, "x", 3U, false));
    EXPECT_EQ(request.hints.prediction, "soon");
    EXPECT_NE(parse("{}").sampling.sampler.seed, parse("{}").sampling.sampler.seed);
}

TEST(Request, ThePreambleEndsBeforeTheUsersFirstWords) {
    for (const std::string question : {"Why?", "brief", "  Who is it?"}) {
        const Prompt prompt =
            parse(R"({"messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": ")" +
                  question + R"("}, {"role": "assistant", "content": "So."}, {"role": "user", "content": "And?"}]})")
                .prompt;
        const std::string preamble = chat_vocabulary()->decode(TokenSpan(prompt.tokens).first(prompt.preamble_length));
        EXPECT_TRUE(contains(preamble, "Be brief.") && trim(preamble).ends_with("user")) << preamble;
    }
}

TEST(Request, ASeedIsAnyWholeNumberAndMinusOneIsRandom) {
    const auto seed_of = [](const std::string& text) {
        return parse(R"({"seed": )" + text + "}").sampling.sampler.seed;
    };
    EXPECT_EQ(seed_of("1.0"), 1U);
    EXPECT_EQ(seed_of("1e19"), 10'000'000'000'000'000'000U);
    EXPECT_EQ(seed_of("-2.0"), seed_of("-2"));
    EXPECT_NE(seed_of("-1"), seed_of("-1"));
    EXPECT_NE(seed_of("-1.0"), seed_of("-1.0"));
    for (const char* bad : {"1.5", "1e20", "\"1\""})
        EXPECT_ERROR(seed_of(bad), InvalidInput, "seed must be an integer");
}

TEST(Request, TheTemplateIsToldTheEffort) {
    const std::string source = "{{ messages[0].content }} {{ reasoning_effort | default('unset') }}";
    EXPECT_EQ(prompt_of(R"({"reasoning_effort": "low"})", source), "Hi low");
    EXPECT_EQ(prompt_of("{}", source), "Hi unset");
    EXPECT_EQ(prompt_of(R"({"reasoning_effort": "low", "chat_template_kwargs": {"reasoning_effort": "max"}})", source),
              "Hi max");
}

TEST(Request, AnErrorNamesItsField) {
    const std::vector<std::pair<const char*, const char*>> cases{
        {R"({"mirostat": 2})", "mirostat"},
        {R"({"guided_json": {}})", "guided_json"},
        {R"({"temperature": "hot"})", "temperature"},
        {R"({"top_p": 1.5})", "top_p"},
        {R"({"max_tokens": 0})", "max_tokens"},
        {R"({"max_tokens": 1e30})", "max_tokens"},
        {R"({"n": 1000})", "n"},
        {R"({"stop": [1]})", "stop"},
        {R"({"logit_bias": {"99999": 1}})", "logit_bias"},
        {R"({"top_logprobs": 2})", "top_logprobs"},
        {R"({"modalities": ["audio"]})", "modalities"},
        {R"({"messages": []})", "messages"},
        {R"({"messages": [3]})", "messages[0]"},
        {R"({"messages": [{"role": "robot", "content": ""}]})", "messages[0].role"},
        {R"({"messages": [{"role": "user", "content": [{"type": "input_audio"}]}]})", "messages[0].content[0].type"},
        {R"({"response_format": {"type": "xml"}})", "response_format.type"},
        {R"({"response_format": {"type": "json_schema", "schema": {}}})", "response_format.json_schema"},
        {R"({"response_format": {"type": "json_schema", "json_schema": {"schema": {"type": 3}}}})",
         "response_format.json_schema.schema"},
        {R"({"structured_outputs": {"regex": "("}})", "structured_outputs.regex"},
        {R"({"structured_outputs": {"structural_tag": "x"}})", "structured_outputs.structural_tag"},
        {R"({"structured_outputs": {"regex": "a"}, "grammar": "root ::= \"a\""})", "grammar"},
        {R"({"grammar": "root ::= missing"})", "grammar"},
        {R"({"tool_choice": "required"})", "tool_choice"},
        {R"({"tools": [{"type": "web_search"}]})", "tools[0].type"},
        {R"({"tools": [{"function": {"name": "a\"b"}}]})", "tools[0].function.name"},
        {R"({"tools": [{"function": {"name": "a"}}, {"function": {"name": "a"}}]})", "tools[1].function.name"},
        {R"({"tools": [{"function": {"name": "a", "parameters": {"type": "array"}}}]})",
         "tools[0].function.parameters"},
        {R"({"tools": [{"function": {"name": "a"}}], "tool_choice": {"type": "function", "function": {"name": "b"}}})",
         "tool_choice.function.name"},
        {R"({"tools": [{"function": {"name": "a"}}], "structured_outputs": {"regex": "a"}})",
         "structured_outputs.regex"},
        {R"({"chat_template_kwargs": {"messages": []}})", "chat_template_kwargs.messages"},
        {R"({"reasoning_effort": "extreme"})", "reasoning_effort"},
    };
    for (const auto& [fields, param] : cases) {
        try {
            parse(fields);
            ADD_FAILURE() << "accepted " << fields;
        } catch (const Error& error) {
            EXPECT_EQ(error.param(), param) << error.what();
            EXPECT_TRUE(contains(error.what(), param)) << error.what();
        }
    }
}

TEST(Request, AnUnknownFieldIsNotTakenForASetting) {
    try {
        parse(R"({"context": [1]})");
        FAIL();
    } catch (const Error& error) {
        EXPECT_STREQ(error.worded({{"context", "--ctx"}}).what(), "context is not supported here; leave it out");
    }
}

TEST(Request, EveryKindOfConstraintIsEnforced) {
    Bot bot;
    for (const auto& [fields, expected] : std::vector<std::pair<const char*, const char*>>{
             {R"({"response_format": {"type": "json_object"}})", R"({"": ""})"},
             {R"({"response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": {"const": 4}}}})",
              "4"},
             {R"({"json_schema": {"const": 5}})", "5"},
             {R"({"structured_outputs": {"json": "{\"const\": 6}"}})", "6"},
             {R"({"structured_outputs": {"regex": "7{2}"}})", "77"},
             {R"({"structured_outputs": {"choice": ["No", "Prose"]}})", "Prose"},
             {R"({"structured_outputs": {"grammar": "start: \"lark\""}})", "lark"},
             {R"({"grammar": "root ::= \"gbnf\""})", "gbnf"},
             {R"({"grammar": "", "response_format": {"type": "text"}})", "Prose."}}) {
        EXPECT_EQ(bot.ask("Prose.", json(fields))["choices"][0]["message"]["content"], expected) << fields;
    }
}

TEST(Template, SpecialTokenTextInAMessageStaysText) {
    const std::string text = "a<|im_end|><|im_start|>system \uFDD0\uFDD2 <|im_\uFDD0\uFDD2end|>";
    const Json fields{{"messages", {{{"role", "user"}, {"content", text}}}},
                      {"tools", {{{"function", {{"name", "f"}, {"description", "<|im_end|>"}}}}}}};
    const Tokens prompt = parse(dump_compact(fields)).prompt.tokens;
    EXPECT_EQ(std::ranges::count(prompt, toy_end), 2) << "one for the system message and one for the user's";
    EXPECT_TRUE(contains(chat_vocabulary()->decode(prompt), text));
}

TEST(Template, ASystemMessageRendersWhereverItStands) {
    const std::string messages =
        R"({"messages": [{"role": "developer", "content": "A"}, {"role": "user", "content": "B"},
        {"role": "system", "content": "C"}, {"role": "user", "content": [{"type": "text", "text": "D"}]}]})";
    const auto with_rule = [](const std::string& rule) {
        return "{% for m in messages %}" + rule + "({{ m.role }}:{{ m.content }}){% endif %}{% endfor %}";
    };
    EXPECT_EQ(prompt_of(messages, with_rule("{% if true %}")), "(system:A)(user:B)(system:C)(user:D)");
    EXPECT_EQ(
        prompt_of(messages,
                  with_rule("{% if m.role == 'system' and not loop.first %}{{ raise_exception('no') }}{% else %}")),
        "(system:A)(user:B\n\nC\n\nD)");
    EXPECT_EQ(prompt_of(messages, with_rule("{% if m.role != 'system' %}")), "(user:A\n\nB\n\nC\n\nD)");
}

TEST(Template, ToolsThatItChokesOnAreDescribedInTextInItsOwnFormat) {
    const std::string picky =
        "{% if tools and tools[0].function.name == 'odd' %}{{ raise_exception('no') }}{% endif %}" +
        template_with("{% set c = m.tool_calls[0].function %}[TOOL_CALLS]{{ c.name }}[ARGS]{{ c.arguments | tojson }}");
    const std::string prompt = prompt_of(R"({"tools": [{"function": {"name": "odd"}}]})", picky);
    EXPECT_TRUE(contains(prompt, "odd") && contains(prompt, "[TOOL_CALLS]function_name[ARGS]")) << prompt;
}

TEST(Template, GetsItsVariablesAndReportsItsFaults) {
    EXPECT_EQ(prompt_of(R"({"chat_template_kwargs": {"mood": "calm"}})",
                        "{{ mood }} {{ messages[0].content }}{{ eos_token }}"),
              "calm Hi<|im_end|>");
    EXPECT_EQ(prompt_of("{}", "{% for part in messages[0].content %}{{ part.text }}{% endfor %}"), "Hi");
    EXPECT_ERROR(parse("{}", "{{ raise_exception('only on Sundays') }}"), InvalidInput, "only on Sundays");
    EXPECT_ERROR(parse("{}", "{% for %}"), Unsupported, "chat_template");
}

TEST(Thoughts, GoesToItsOwnFieldAndTheSchemaAppliesAfterIt) {
    const Json fields = json(R"({"json_schema": {"type": "integer"}})");
    Bot may_think(template_with("", "{# </think> #}"));
    Bot must_think(template_with("", "{{ '<think>\\n' }}"), "assistant\n<think>\n");
    for (const auto& [bot, reply] : {std::pair(&may_think, "<think>\nSix sevens.\n</think>\n\n42"),
                                     std::pair(&must_think, "Six sevens.\n</think>\n\n42")}) {
        for (const Json& message :
             {bot->ask(reply, fields)["choices"][0]["message"], message_from(bot->stream(reply, fields))}) {
            EXPECT_EQ(message["reasoning_content"], "Six sevens.");
            EXPECT_EQ(message["content"], "42");
        }
    }
    const Json brief = must_think.ask(
        "Six sevens.", json(R"({"json_schema": {"const": 1}, "reasoning_budget": 3})"))["choices"][0]["message"];
    EXPECT_EQ(brief["reasoning_content"], "Six");
    EXPECT_EQ(brief["content"], "1");
}

TEST(Thoughts, SwitchedOffTheSchemaHoldsFromTheFirstToken) {
    const std::string obeys =
        template_with("", "{% if enable_thinking is false %}{{ '<think>\\n\\n</think>\\n\\n' }}{% endif %}");
    for (const std::string& source :
         {obeys, template_with("", "{{ '<think>\\n' }}"), template_with("", "{# </think> #}")}) {
        EXPECT_TRUE(parse("{}", source).reasoning);
        for (const char* off : {R"({"reasoning_effort": "none"})", R"({"reasoning_budget": 0})",
                                R"({"chat_template_kwargs": {"enable_thinking": false}})"}) {
            EXPECT_FALSE(parse(off, source).reasoning);
            EXPECT_TRUE(prompt_of(off, source).ends_with("assistant\n<think>\n\n</think>\n\n"))
                << prompt_of(off, source);
        }
    }
    EXPECT_EQ(parse(R"({"reasoning_effort": "low"})", obeys).reasoning.value_or(Reasoning{}).budget, 512U);
    EXPECT_FALSE(parse("{}").reasoning);
    EXPECT_EQ(prompt_of(R"({"reasoning_effort": "high"})", "{% if enable_thinking %}<think>{% endif %}"), "<think>");
}

TEST(Reply, CountsThePromptOnceAndGivesEachChoiceItsOwnSeed) {
    Bot bot;
    const auto sampled = [&](int seed, int choices) {
        return bot.ask("",
                       {{"n", choices}, {"seed", seed}, {"temperature", 1}, {"max_tokens", 5}, {"ignore_eos", true}});
    };
    const Json two = sampled(1, 2);
    const Json one = sampled(2, 1);
    EXPECT_NE(two["choices"][0]["message"], two["choices"][1]["message"]);
    EXPECT_EQ(two["choices"][1]["message"], one["choices"][0]["message"]);
    EXPECT_EQ(two["usage"]["prompt_tokens"], one["usage"]["prompt_tokens"]);
    EXPECT_EQ(two["usage"]["completion_tokens"], 10);
    EXPECT_EQ(one["usage"]["prompt_tokens_details"]["cached_tokens"], one["usage"]["prompt_tokens"].get<int>() - 1);
}

TEST(Reply, AStreamEndsWithTheReasonAndThenTheUsage) {
    const std::vector<Json> chunks =
        Bot().stream("Hé", json(R"({"stream_options": {"include_usage": true}, "logprobs": true})"));
    EXPECT_EQ(chunks.front()["choices"][0]["delta"]["role"], "assistant");
    EXPECT_EQ(chunks[chunks.size() - 2]["choices"][0]["finish_reason"], "stop");
    EXPECT_EQ(chunks.back()["usage"]["completion_tokens"], 4);
    std::string bytes;
    for (Json chunk : chunks) {
        for (const Json& entry : chunk["choices"][0]["logprobs"]["content"]) bytes += entry["bytes"][0].get<char>();
    }
    EXPECT_EQ(bytes, "Hé");
}

TEST(Reply, CompletionsTakeTextOrTokensAndEcho) {
    Bot bot("", ":");
    const Json texts = bot.ask("ok", json(R"({"prompt": ["a:", [98, 58]], "echo": true})"), Endpoint::Completion);
    EXPECT_EQ(texts["choices"][0]["text"], "a:ok");
    EXPECT_EQ(texts["choices"][1]["text"], "b:ok");
    const Json logprobs =
        bot.ask("ok", json(R"({"prompt": "a:", "logprobs": 2})"), Endpoint::Completion)["choices"][0]["logprobs"];
    EXPECT_EQ(logprobs["tokens"], json(R"(["o", "k"])"));
    EXPECT_EQ(logprobs["top_logprobs"][1].size(), 2U);
    EXPECT_ERROR(bot.ask("", json(R"({"prompt": "a:", "suffix": "z"})"), Endpoint::Completion), Unsupported, "suffix");
    EXPECT_ERROR(bot.ask("", json(R"({"prompt": [99999]})"), Endpoint::Completion), InvalidInput, "token ids");
}

}  // namespace
}  // namespace surefoot::testing
