// The families' ways, on the small templates in templates/. tests/e2e/test_formats.py compares them with Python's
// Jinja.

#include <gtest/gtest.h>

#include "actor.h"
#include "base/text.h"
#include "base/text_file.h"
#include "chat/markup.h"
#include "harness.h"
#include "model/model.h"
#include "support/captured_log.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"
#include "support/tiny_model.h"

namespace surefoot::testing {
namespace {

std::string own_template(const std::string& name) {
    return read_text_file(SUREFOOT_TEST_TEMPLATES "/" + name + ".jinja");
}

const Markers& tag_markers() {
    static const Markers markers{{"<|im_end|>"}, {}, {"<tool_call>", "</tool_call>", "<think>", "</think>", "<table>"}};
    return markers;
}

const Markers& channel_markers() {
    static const Markers markers{
        {"<|return|>", "<|call|>"}, {}, {"<|start|>", "<|end|>", "<|channel|>", "<|message|>", "<|constrain|>"}};
    return markers;
}

// A request to say "Hi", with these fields.
Json plain_body(const std::string& fields = "{}") {
    Json body = json(R"({"messages": [{"role": "user", "content": "Hi"}]})");
    body.update(json(fields));
    return body;
}

Json body_with_tool(const std::string& fields = "{}",
                    const std::string& parameters = R"({"required": ["path"], "properties":
                        {"path": {"type": "string"}, "text": {"type": "string"}}})") {
    Json body = plain_body(fields);
    body["tools"] = Json::array({{{"function", {{"name", "write"}, {"parameters", json(parameters)}}}}});
    return body;
}

// The reasoning, the text and each call's arguments, joined by bars. The reply must give the same when it streams.
std::string outcome(Actor& actor, Json body, const std::string& reply) {
    std::vector<std::string> both;
    for (const bool stream : {false, true}) {
        body["stream"] = stream;
        const Json message = actor.perform(body, reply).message();
        std::string text = message.value("reasoning_content", "") + "|";
        if (!message["content"].is_null()) text += message["content"].get<std::string>();
        for (const Json& call : message.value("tool_calls", Json::array()))
            text += "|" + call["function"]["arguments"].get<std::string>();
        both.push_back(text);
    }
    EXPECT_EQ(both[0], both[1]);
    return both[0];
}

std::string xml_call(const std::vector<std::pair<std::string, std::string>>& members) {
    std::string text = "\x01<tool_call>\n<function=write>\n";
    for (const auto& [key, value] : members)
        text.append("<parameter=").append(key).append(">\n").append(value).append("\n</parameter>\n");
    return text + "</function>\n\x01</tool_call>";
}

TEST(Channels, ReasoningTextAndCallsStayApartOverManyTurns) {
    Actor actor(own_template("channels"), channel_markers());
    const std::string thought = "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant";
    Json body = body_with_tool();
    for (int turn = 0; turn < 3; ++turn) {
        const std::string call = actor.signed_text(
            thought + R"(<|channel|>commentary to=functions.write <|constrain|>json<|message|>{"path": "a"})");
        EXPECT_EQ(outcome(actor, body, call), R"(Hm.||{"path": "a"})");
        const Json message = actor.perform(body, call).message();
        body["messages"].push_back(message);
        body["messages"].push_back(
            {{"role", "tool"}, {"tool_call_id", message["tool_calls"][0]["id"]}, {"content", "Ok"}});

        const std::string answer = actor.signed_text(thought + "<|channel|>final<|message|>Done.");
        EXPECT_EQ(outcome(actor, body, answer), "Hm.|Done.");
        body["messages"].push_back(actor.perform(body, answer).message());
        body["messages"].push_back({{"role", "user"}, {"content", "Again"}});
    }
}

TEST(Channels, APreambleIsTextAndACallMayUseTheThoughtsChannel) {
    Actor actor(own_template("channels"), channel_markers());
    const std::string call = R"(<|channel|>analysis to=functions.write<|message|>{"path": "a"})";
    EXPECT_EQ(outcome(actor, body_with_tool(), actor.signed_text(call)), R"(||{"path": "a"})");
    EXPECT_EQ(outcome(actor, body_with_tool(),
                      actor.signed_text("<|channel|>commentary<|message|>One moment.<|end|><|start|>assistant" + call)),
              R"(|One moment.|{"path": "a"})");
}

TEST(Channels, EveryKindOfConstraintAndStopStringAppliesToTheTextAlone) {
    Actor actor(own_template("channels"), channel_markers());
    const auto reply = [&](const std::string& text) {
        return actor.signed_text(
            "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>" + text);
    };
    EXPECT_EQ(outcome(actor, plain_body(R"({"structured_outputs": {"regex": "[0-9]+"}})"), reply("42")), "Hm.|42");
    EXPECT_EQ(outcome(actor, plain_body(R"({"structured_outputs": {"choice": ["yes"]}})"), reply("no")), "Hm.|yes");
    EXPECT_EQ(outcome(actor, plain_body(R"({"grammar": "root ::= \"a\" [0-9]"})"), reply("a1")), "Hm.|a1");
    EXPECT_EQ(outcome(actor, plain_body(R"({"stop": ["final", "!"]})"), reply("Hello! More")), "Hm.|Hello");
    const Json detailed = actor
                              .perform(plain_body(R"({"field_details": true, "json_schema": {"required": ["a"]}})"),
                                       reply(R"({"a": "Hi"})"))
                              .response["choices"][0];
    EXPECT_EQ(detailed["message"]["content"], R"({"a": "Hi"})");
    EXPECT_EQ(detailed["fields"]["/a"]["span"], json("[0, 2]"));
}

TEST(Channels, ABudgetClosesTheThoughtAndAReplyThatIsCutShowsNoMarkup) {
    Actor actor(own_template("channels"), channel_markers());
    const std::string reply = actor.signed_text(
        "<|channel|>analysis<|message|>abcdef<|end|><|start|>assistant<|channel|>final<|message|>xyz");
    EXPECT_TRUE(outcome(actor, plain_body(R"({"reasoning_budget": 3, "max_tokens": 40})"), reply).starts_with("abc|"));
    const Performance off =
        actor.perform(plain_body(R"({"reasoning_budget": 0})"), actor.signed_text("<|channel|>final<|message|>xyz"));
    EXPECT_TRUE(off.prompt.ends_with(actor.signed_text("<|channel|>analysis<|message|><|end|><|start|>assistant")));
    EXPECT_EQ(off.message()["content"], "xyz");
    for (int limit = 1; limit < 40; ++limit) {
        const std::string text = outcome(actor, plain_body(R"({"max_tokens": )" + std::to_string(limit) + "}"), reply);
        const std::vector<std::string_view> parts = split(text, '|');
        EXPECT_TRUE(std::string_view("abcdef").starts_with(parts[0]) && std::string_view("xyz").starts_with(parts[1]))
            << text;
    }
}

TEST(Delimited, ThoughtsAndCallsAreNotText) {
    Actor actor(own_template("delimited"),
                {{"<|im_end|>"}, {}, {"<|channel>", "<channel|>", "<|tool_call>", "<tool_call|>", "<|q|>"}});
    const std::string thought = "<|channel>thought\nHm.\n<channel|>";
    EXPECT_EQ(outcome(actor, plain_body(), actor.signed_text(thought + "Hello.")), "Hm.|Hello.");
    const Json body =
        body_with_tool("{}", R"({"properties": {"to": {"$ref": "#/$defs/P"}, "n": {"type": "integer", "maximum": 9}},
        "$defs": {"P": {"type": "object", "required": ["x"], "properties": {"x": {"enum": ["a", "b"]}, "next": {"$ref": "#/$defs/P"}}}}})");
    EXPECT_EQ(outcome(actor, body,
                      actor.signed_text(
                          thought + "<|tool_call>call:write{n:7,to:{next:{x:<|q|>b<|q|>},x:<|q|>a<|q|>}}<tool_call|>")),
              R"(Hm.||{"n": 7, "to": {"next": {"x": "b"}, "x": "a"}})");
}

TEST(Tagged, ACallMayOpenBeforeTheThoughtHasClosed) {
    Actor actor(own_template("xml"), tag_markers());
    const Json body = body_with_tool(R"({"chat_template_kwargs": {"enable_thinking": true}})");
    for (const char* after : {"", "\n\x01</think>"}) {
        EXPECT_EQ(outcome(actor, body, "I will write.\n" + xml_call({{"path", "a"}}) + after),
                  R"(I will write.||{"path": "a"})");
    }
    EXPECT_EQ(outcome(actor, body, "No \x01<tool_call> tags.\x01</think>\n\nHello."), "No <tool_call> tags.|Hello.");
}

TEST(Tagged, TheOuterTagMayBeMissing) {
    Actor actor(own_template("xml"), tag_markers());
    const std::string inner = "<function=write>\n<parameter=path>\na\n</parameter>\n</function>";
    for (const char* after : {"", "\n\x01</tool_call>"})
        EXPECT_EQ(outcome(actor, body_with_tool(), "Sure.\n\n" + inner + after), R"(|Sure.|{"path": "a"})");
    EXPECT_EQ(outcome(actor, body_with_tool(), "#include <functional>"), "|#include <functional>");
}

TEST(Tagged, AValueMayHoldItsClosingTag) {
    Actor actor(own_template("xml"), tag_markers());
    for (const std::string value :
         {"a\n</parameter>\nb", "<parameter>\n</parameter>\n</root>", "a\n</parameter>", "\n", ""}) {
        const std::string expected = "||" + dump_spaced({{"path", value}, {"text", value}});
        EXPECT_EQ(outcome(actor, body_with_tool(), xml_call({{"path", value}, {"text", value}})), expected);
    }
    EXPECT_EQ(outcome(actor, body_with_tool(), xml_call({{"text", "a\n</parameter>\nb"}, {"path", "c"}})),
              R"(||{"text": "a\n</parameter>\nb", "path": "c"})");
}

TEST(Tagged, OnlyDeclaredArgumentsArriveUnlessOthersAreAllowed) {
    Actor actor(own_template("xml"), tag_markers());
    const std::string reply = xml_call({{"text", "b"}, {"path", "a"}, {"mode", "7"}});
    EXPECT_EQ(outcome(actor, body_with_tool(), reply), R"(||{"text": "b", "path": "a"})");
    EXPECT_EQ(outcome(actor, body_with_tool(R"({"extra_keys": true})"), reply),
              R"(||{"text": "b", "path": "a", "mode": 7})");
}

TEST(Tagged, BareValuesGetTheTypesOfTheirSchemas) {
    Actor actor(own_template("xml"), tag_markers());
    const Json body =
        body_with_tool("{}", R"({"properties": {"zip": {"type": "string"}, "id": {"type": ["string", "null"]},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}]}, "point": {"$ref": "#/$defs/P"}, "any": {},
        "on": {"type": "boolean"}}, "$defs": {"P": {"type": "array"}}})");
    EXPECT_EQ(outcome(actor, body,
                      xml_call({{"zip", "123"},
                                {"note", "None"},
                                {"id", "7"},
                                {"point", "[1, 2]"},
                                {"any", "two\nlines"},
                                {"on", "True"}})),
              R"(||{"zip": "123", "note": null, "id": "7", "point": [1, 2], "any": "two\nlines", "on": true})");
}

TEST(Tagged, QuotingIsRefusedByName) {
    Actor actor(own_template("xml"), tag_markers());
    EXPECT_ERROR(actor.perform(body_with_tool(R"({"quote": true})"), ""), Unsupported, "quote");
}

TEST(Tagged, AKeyThatSeveralAlternativesDeclareTakesTheValuesOfEach) {
    Actor actor(own_template("xml"), tag_markers());
    const Json body = body_with_tool("{}", R"({"oneOf": [{"properties": {"kind": {"const": "a"}}, "required": ["kind"]},
        {"properties": {"kind": {"const": "b"}, "n": {"type": "integer"}}, "required": ["kind"]}]})");
    EXPECT_EQ(outcome(actor, body, xml_call({{"kind", "b"}, {"n", "1"}})), R"(||{"kind": "b", "n": 1})");
}

TEST(Hermes, AReplyThatBeginsAsACallOfAKnownToolNeedsNoTags) {
    Actor actor(own_template("hermes"), tag_markers());
    const std::string thought = actor.signed_text("<think>Hm.</think>\n");
    EXPECT_EQ(outcome(actor, body_with_tool(), thought + R"({"name": "write", "arguments": {"path": "a"}})"),
              R"(Hm.||{"path": "a"})");
    EXPECT_EQ(outcome(actor, body_with_tool(), R"({"name": "write", "age": 3})"), R"(|{"name": "write", "age": 3})");
}

TEST(WholeReply, ACallMayHaveOtherSpacingOrALeadingType) {
    Actor actor(own_template("bare"), {{"<|im_end|>"}, {"<|python_tag|>"}});
    for (const char* head : {R"({"name":"write","parameters":)", "\n{\n  \"name\": \"write\",\n  \"parameters\": ",
                             R"({"type": "function", "name": "write", "parameters": )",
                             "\x01<|python_tag|>{\"name\": \"write\", \"arguments\": "}) {
        EXPECT_EQ(outcome(actor, body_with_tool(), head + std::string(R"({"path": "a"}})")), R"(||{"path": "a"})")
            << head;
    }
    EXPECT_EQ(outcome(actor, body_with_tool(), R"({"type": "dog"})"), R"(|{"type": "dog"})");
}

TEST(WholeReply, PythonCallsDifferFromProseByTheToolsName) {
    std::string source = own_template("python");
    for (const std::string_view marker : {"<|calls|>", "<|/calls|>"}) source.erase(source.find(marker), marker.size());
    Actor actor(source, {{"<|im_end|>"}});
    EXPECT_EQ(outcome(actor, body_with_tool(), R"([write(path='it\'s "\x41"'), write(path="b")])"),
              R"(||{"path": "it's \"\u0041\""}|{"path": "b"})");
    EXPECT_EQ(outcome(actor, body_with_tool(), "[written] by me"), "|[written] by me");
}

TEST(Ids, AUserAfterAResultKeepsTheNativeToolsAndTheModelsIdComesBack) {
    Actor actor(own_template("ids"), {{"<|im_end|>"}, {"[TOOL_CALLS]", "[CALL_ID]", "[ARGS]"}});
    const std::string reply = actor.signed_text(R"([TOOL_CALLS]write[CALL_ID]aB3dE6gH9[ARGS]{"path": "a"})");
    Json body = body_with_tool();
    const Performance first = actor.perform(body, reply);
    body["messages"].push_back(first.message());
    body["messages"].push_back(
        {{"role", "tool"}, {"tool_call_id", first.message()["tool_calls"][0]["id"]}, {"content", "Ok"}});
    body["messages"].push_back({{"role", "user"}, {"content", "Now stop."}});
    const CapturedLog log;
    const std::string prompt = actor.perform(body, "").prompt;
    EXPECT_TRUE(prompt.starts_with(first.prompt + reply)) << prompt;
    EXPECT_TRUE(contains(prompt, "tool\nOk") && contains(prompt, "Now stop.")) << prompt;
    EXPECT_EQ(log.text(), "");
}

// The example in CONTRIBUTING.md.
TEST(Description, GivesTheGrammarAndTheParserOfANewFamily) {
    using namespace format;
    ReplyFormat acme;
    acme.calls = {
        .open = to_node("<|do|>"),
        .call = sequence(tool_name(), tool_arguments()),
        .separator = to_node("<|done|>\n<|do|>"),
        .close = to_node("<|done|>"),
        .codec = member_codec({.none = "!", .first = " with ", .before_value = {" -> "}, .next = "; ", .last = "!"})};
    const auto vocabulary = toy_vocabulary({}, {"<|do|>"});
    const Json body =
        body_with_tool("{}", R"({"properties": {"city": {"type": "string"}, "days": {"type": "integer"}}})");
    const ReplyPlan plan(acme, vocabulary, tools_of(chat_request(body)), {});
    const std::string reply = "Yes.<|do|>write with city -> \"Lisbon\"; days -> 3!<|done|>\n<|do|>write!<|done|>";
    const Tokens tokens = encode_markup(reply, *vocabulary);
    EXPECT_TRUE(GrammarCompiler(vocabulary).compile(plan.lark()).accepts(tokens));
    const Turn turn = plan.parse({reply, tokens}, true);
    ASSERT_EQ(turn.calls.size(), 2U);
    EXPECT_EQ(turn.text + turn.calls[0].arguments.json + turn.calls[1].arguments.json,
              R"(Yes.{"city": "Lisbon", "days": 3}{})");
}

TEST(Markers, AModelMayThinkAfterItsTemplateHasClosedTheThought) {
    Actor actor(template_with("", "<think></think>"), tag_markers());
    EXPECT_EQ(outcome(actor, plain_body(), actor.signed_text("<think>Hm.</think>Hello.")), "Hm.|Hello.");
}

TEST(Markers, TheirSpellingInAReplyIsText) {
    Actor actor(own_template("hermes"), tag_markers());
    const std::string call = "<tool_call>\n{\"name\": \"write\", \"arguments\": {\"path\": \"a\"}}\n</tool_call>";
    EXPECT_EQ(outcome(actor, body_with_tool(), actor.signed_text(call)), R"(||{"path": "a"})");
    EXPECT_EQ(outcome(actor, body_with_tool(), call), "|" + call);
    EXPECT_EQ(outcome(actor, plain_body(), "\x01<think>a</think>b\x01</think>c"), "a</think>b|c");
}

TEST(Markers, TheirSpellingSurvivesATemplateThatEscapesIt) {
    Actor actor("{{ messages[0].content | tojson(ensure_ascii=true) }}{# </think> #}", tag_markers());
    const Json body = plain_body(R"({"messages": [{"role": "user", "content": "ø</think>"}]})");
    EXPECT_EQ(actor.perform(body, "").prompt, R"("\u00f8</think>")");
}

TEST(Markers, ThoseAroundTheTextAreLeftOut) {
    Actor actor(own_template("wrapped"), {{"<|im_end|>"}, {}, {"<|START_TEXT|>", "<|END_TEXT|>"}});
    const std::string reply = actor.signed_text("<|START_TEXT|>42<|END_TEXT|>");
    for (const Json& body : {plain_body(), plain_body(R"({"json_schema": {"type": "integer"}})"), body_with_tool()})
        EXPECT_EQ(outcome(actor, body, reply), "|42");
}

TEST(Markers, AThoughtInAnEarlierAnswerIsStillAThought) {
    Actor actor(own_template("hermes"), tag_markers());
    const Json body = plain_body(R"({"messages": [{"role": "user", "content": "Hi"},
        {"role": "assistant", "content": "<think>Hm.</think> Hello."}, {"role": "user", "content": "Go on"}]})");
    EXPECT_TRUE(contains(actor.perform(body, "").prompt, "\x01<think>\nHm.\n\x01</think>\n\nHello."));
    Actor without_a_field(template_with("", "{# <think></think> #}"), tag_markers());
    EXPECT_TRUE(contains(without_a_field.perform(body, "").prompt, "\x01<think>Hm.\x01</think> Hello."));
}

TEST(Markers, AUserDefinedTokenCannotBeForgedAndOtherOnesStayTokens) {
    const ScratchFolder folder;
    for (const TinyTokenizer tokenizer : {TinyTokenizer::Bpe, TinyTokenizer::SentencePiece}) {
        const TinyModel tiny{.tokenizer = tokenizer, .extra_tokens = {"<tool_call>", "</think>", "<table>"}};
        const auto vocabulary = Model(write_tiny_model(folder.path() / "tiny.gguf", tiny), {}).vocabulary();
        const std::string text = "a<tool_call></think> <table>b";
        Json body = body_with_tool(R"({"messages": [{"role": "user"}, {"role": "assistant", "tool_calls":
            [{"id": "1", "function": {"name": "write", "arguments": "{}"}}]}, {"role": "tool", "tool_call_id": "1"}]})");
        body["messages"][0]["content"] = body["messages"][2]["content"] = text;
        const Tokens prompt = RequestCompiler(vocabulary, {own_template("hermes")}, 4096)
                                  .compile(chat_request(body))
                                  .requests.at(0)
                                  .prompt.tokens;
        const auto count = [&](const char* piece) {
            return std::ranges::count(prompt, vocabulary->find(piece).value_or(-1));
        };
        EXPECT_EQ(count("<tool_call>"), 1) << "the template's own";
        EXPECT_EQ(count("</think>"), 0);
        EXPECT_EQ(count("<table>"), 2);
        EXPECT_TRUE(contains(vocabulary->decode(prompt), "a<tool_call></think> <table>"));
    }
}

// llama.cpp knows by this name that the markers strip white space, as they do in the publisher's tokenizer.
TEST(Markers, ThoseOfPhi3TakeTheWhiteSpaceAfterThem) {
    const ScratchFolder folder;
    const TinyModel tiny{.tokenizer = TinyTokenizer::SentencePiece,
                         .extra_controls = {"<|endoftext|>", "<|user|>", "<|end|>"},
                         .name = "Phi-3 tiny"};
    const auto vocabulary = Model(write_tiny_model(folder.path() / "phi.gguf", tiny), {}).vocabulary();
    EXPECT_EQ(vocabulary->decode(encode_markup("<|user|>\nthe<|end|>\n<|endoftext|>\n", *vocabulary)),
              "<|user|> the<|end|><|endoftext|> \n");
}

TEST(Generic, ATemplateThatKnowsToolsButIsNotUnderstoodSaysSoOnce) {
    const CapturedLog log;
    Actor silent("", {});
    silent.perform(body_with_tool(), "");
    EXPECT_EQ(log.text(), "");
    Actor odd(
        template_with("{{ m.tool_calls[0].function.arguments | length }} for {{ m.tool_calls[0].function.name }}"), {});
    odd.perform(plain_body(), "");
    EXPECT_EQ(log.text(), "");
    const std::string call = R"(<tool_call>{"name": "write", "arguments": {"path": "a"}}</tool_call>)";
    EXPECT_EQ(outcome(odd, body_with_tool(), call), R"(||{"path": "a"})");
    EXPECT_TRUE(contains(log.text(), "generic"));
    EXPECT_EQ(std::ranges::count(log.text(), '\n'), 1);
}

TEST(Generic, NoInstructionStandsBetweenAResultAndTheReply) {
    Actor actor("", {});
    const Json body =
        body_with_tool(R"({"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls":
        [{"id": "1", "function": {"name": "write", "arguments": "{}"}}]}, {"role": "tool", "tool_call_id": "1", "content": "Ok"}]})");
    EXPECT_TRUE(
        actor.perform(body, "").prompt.ends_with(actor.signed_text("Ok\n```<|im_end|>\n<|im_start|>assistant\n")));
}

// The expected texts are those of Python 3.
TEST(Jinja, WritesValuesAsPythonDoes) {
    const Json variables = json(
        R"({"v": {"b": [1234567.891, 1e-07, 2.0, 1e+22, 18446744073709551615], "a": ["it's\n", "ø", null, true]}})");
    EXPECT_EQ(Jinja("{{ v | tojson }}").render(variables),
              R"({"b": [1234567.891, 1e-07, 2.0, 1e+22, 18446744073709551615], "a": ["it's\n", "ø", null, true]})");
    EXPECT_EQ(Jinja("{{ v.b[0] }} {{ v.b[1] | string }} {{ v.a }} {{ v.a[2] }}").render(variables),
              R"(1234567.891 1e-07 ["it's\n", 'ø', None, True] None)");
    EXPECT_EQ(Jinja("{{ {'z': v.b[:1], 'y': 'ø', 'x': {} } | tojson(indent=1, sort_keys=true, ensure_ascii=true) }}")
                  .render(variables),
              "{\n \"x\": {},\n \"y\": \"\\u00f8\",\n \"z\": [\n  1234567.891\n ]\n}");
}

class EveryKind : public ::testing::TestWithParam<const char*> {};

// Whatever the mask allows is read as a valid call.
TEST_P(EveryKind, ARandomModelGivesValidCalls) {
    const std::string parameters = R"({"required": ["a", "rows"], "properties": {"a": {"enum": ["x", "x y", 1, null]},
        "b": {"type": ["integer", "boolean"], "minimum": 0, "maximum": 99}, "rows": {"type": "array", "minItems": 1, "maxItems": 2,
        "items": {"type": "object", "required": ["k"], "properties": {"k": {"enum": ["it's", "v"]}, "n": {"type": "null"}}}}}})";
    const Schema schema(json(parameters));
    Actor actor(own_template(GetParam()),
                {{"<|im_end|>", "<|call|>"}, {"<|q|>", "｜ML｜", "<tool_call>", "<|channel|>", "<|message|>"}});
    for (int seed = 0; seed < 6; ++seed) {
        Json body = body_with_tool(
            R"({"temperature": 2, "stream": true, "reasoning_budget": 0, "tool_choice": {"function": {"name": "write"}}})",
            parameters);
        body["seed"] = seed;
        const Performance performance = actor.perform(body, "");
        ASSERT_EQ(performance.response["choices"][0]["finish_reason"], "tool_calls") << performance.written;
        EXPECT_FALSE(schema.check(performance.message()["tool_calls"][0]["function"]["arguments"].get<std::string>()));
    }
}

TEST_P(EveryKind, MoreOfAReplyOnlyAddsToWhatWasRead) {
    const Actor actor("",
                      {{"<|im_end|>", "<|call|>"}, {"<|q|>", "｜ML｜", "<tool_call>", "<|channel|>", "<|message|>"}});
    const ChatTemplate chat(own_template(GetParam()), actor.vocabulary());
    const Json body =
        body_with_tool("{}", R"({"properties": {"p": {"type": "string"}, "pa": {}, "path": {"type": "object"}}})");
    const format::ReplyPlan plan(chat.reply_format(), chat.vocabulary(), tools_of(chat_request(body)),
                                 {.wrapped = chat.reply_format().text.has_value()});
    const Json arguments = json(R"({"path": {"k": [-1.5, null, "a\"\n"]}, "pa": true, "p": "ø\\\n</parameter>\n<b>"})");
    const format::WrittenCall call{"write", arguments, "abcDEF123"};
    const std::string reply = format::write_calls(chat.reply_format().calls, {&call, 1});
    const Tokens tokens = encode_markup(reply, *chat.vocabulary());
    std::string read;
    for (std::size_t size = 0; size <= reply.size(); ++size) {
        const format::Turn turn = plan.parse({std::string_view(reply).substr(0, size), tokens}, size == reply.size());
        const std::string now = turn.calls.empty() ? "" : turn.calls[0].arguments.json;
        ASSERT_TRUE(now.starts_with(read) && turn.text.empty()) << reply.substr(0, size);
        read = now;
    }
    EXPECT_EQ(read, dump_spaced(arguments));
}

INSTANTIATE_TEST_SUITE_P(Formats, EveryKind,
                         ::testing::Values("bare", "channels", "delimited", "hermes", "ids", "pairs", "python", "typed",
                                           "wrapped", "xml"));

}  // namespace
}  // namespace surefoot::testing
