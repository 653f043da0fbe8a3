// What the engine does for an answer in JSON: guesses, repeated keys, closing, loops and details.

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <set>

#include "base/text.h"
#include "harness.h"

namespace surefoot::testing {
namespace {

const std::shared_ptr<const Vocabulary>& words() {
    static const auto vocabulary = toy_vocabulary({" null", "Oslo", "Rome", "Bern", "{}", "N/A"});
    return vocabulary;
}

// After an answer that ends with a key of the table, the pieces have these probabilities. The longest key decides.
using Chances = std::map<std::string, std::map<std::string, double>>;

Script with_chances(const Chances& table) {
    return [table](TokenSpan sequence, std::span<float> logits) {
        const std::string text = words()->decode(sequence);
        std::ranges::fill(logits, -30.0F);
        const Chances::value_type* best = nullptr;
        for (const auto& row : table) {
            if (text.ends_with(row.first) && (best == nullptr || row.first.size() > best->first.size())) best = &row;
        }
        if (best == nullptr) return;
        for (const auto& [piece, chance] : best->second)
            logits[static_cast<std::size_t>(words()->find(piece).value())] = static_cast<float>(std::log(chance));
    };
}

Request json_request(const std::string& text, const std::string& source, JsonRules rules = {}, bool quote = false) {
    static const GrammarCompiler compiler(words());
    rules.source = std::make_shared<const SourceText>(std::vector<SourceText::Message>{{text}});
    const Schema schema(parse_json(source, "the schema"), {.quote = quote, .source = rules.source});
    rules.quoted_choices = schema.quoted_choices();
    return {.prompt = {words()->encode(text + "\nassistant\n")},
            .max_tokens = 3000,
            .grammar = std::make_shared<const Matcher>(compiler.compile("start: " + schema.lark())),
            .check = [schema](std::string_view answer) { return schema.check(answer); },
            .json = std::move(rules),
            .stop_loops = true};
}

// Whole and streamed, with and without drafts, it must be one answer.
Answer every_way(const Script& script, Request request) {
    const auto oracle = drafting_with([script](TokenSpan tokens) {
        std::vector<float> logits(words()->size());
        script(tokens, logits);
        return Sampler{}.select(logits, 0);
    });
    std::optional<Answer> first;
    for (const int way : {0, 1, 2, 3}) {
        request.stream = way % 2 == 1;
        Engine engine(std::make_unique<ScriptedDecoder>(words(), script),
                      {.speculate = way >= 2, .speculation = {.extra_drafter = oracle}});
        Answer answer = ask(engine, request);
        if (!first) first = answer;
        EXPECT_EQ(answer.text, first->text) << way;
        EXPECT_EQ(answer.tokens, first->tokens) << way;
        EXPECT_EQ(answer.last.cut, first->last.cut) << way;
    }
    return *first;
}

Answer reciting(const std::string& answer, const Request& request) {
    return every_way(recite(words(), answer), request);
}

constexpr const char* city = R"({"type": "object", "required": ["city"],
    "properties": {"city": {"anyOf": [{"type": "string"}, {"type": "null"}]}}})";

Script choosing_a_city(double null, const std::map<std::string, double>& names) {
    return with_chances({{"\":", {{" null", null}, {" \"", 1 - null}}}, {": \"", names}, {"", {{"\"}", 1}}}});
}

TEST(Guesses, AValueThatIsNoLikelierThanNullGivesWayToIt) {
    const Script unsure = choosing_a_city(0.2, {{"Oslo", 0.4}, {"Rome", 0.3}, {"Bern", 0.3}});
    EXPECT_EQ(every_way(unsure, json_request("A table", city)).text, R"({"city": "Oslo"})");
    EXPECT_EQ(every_way(unsure, json_request("A table", city, {.null_guesses = true})).text, R"({"city": null})");
    EXPECT_EQ(every_way(unsure, json_request("A table in OSLO", city, {.null_guesses = true})).text,
              R"({"city": "Oslo"})");
}

TEST(Guesses, TheAnswerToAQuestionNeedNotStandInIt) {
    const Script fairly_sure = choosing_a_city(0.15, {{"Oslo", 0.9}, {"Rome", 0.1}});
    EXPECT_EQ(every_way(fairly_sure, json_request("Which is Norway's capital?", city, {.null_guesses = true})).text,
              R"({"city": "Oslo"})");
}

TEST(Guesses, AValueThatTheModelIsSureOfStays) {
    for (const Script& sure : {choosing_a_city(0.02, {{"Oslo", 0.9}, {"Rome", 0.1}}),
                               choosing_a_city(1e-4, {{"Oslo", 1e-4}, {"\n", 0.9999}})}) {
        EXPECT_EQ(every_way(sure, json_request("Norway's capital", city, {.null_guesses = true})).text,
                  R"({"city": "Oslo"})");
    }
}

TEST(Guesses, APassageThatTheMaskChoseGivesWayToNull) {
    const Script elsewhere = choosing_a_city(0.1, {{"Rome", 0.99}, {"Oslo", 0.01}});
    EXPECT_EQ(every_way(elsewhere, json_request("Oslo", city, {.null_guesses = true}, true)).text, R"({"city": null})");
}

TEST(Guesses, AListedChoiceThatTheTextDoesNotMentionNeedsMoreUnderQuote) {
    const auto answer = [&](const char* text, bool quote, const std::string& note = "") {
        const std::string listed = R"({"type": "object", "required": ["city"], "properties": {"city": {)" + note +
                                   R"("enum": ["Oslo", "Rome", null]}}})";
        const JsonRules rules{.null_guesses = true, .schema_text = lower_case(listed)};
        return every_way(choosing_a_city(0.2, {{"Oslo", 1}}), json_request(text, listed, rules, quote)).text;
    };
    EXPECT_EQ(answer("Norway's capital", false), R"({"city": "Oslo"})");
    EXPECT_EQ(answer("Norway's capital", true), R"({"city": null})");
    EXPECT_EQ(answer("Norway's capital", true, R"("x-quote": false, )"), R"({"city": "Oslo"})");
    EXPECT_EQ(answer("By the Oslofjord", true), R"({"city": "Oslo"})");
}

TEST(Guesses, AWordForNoValueIsNullUnlessTheRequestUsesIt) {
    const Script shrug = choosing_a_city(1e-6, {{"N/A", 1}});
    EXPECT_EQ(every_way(shrug, json_request("A table", city, {.null_guesses = true})).text, R"({"city": null})");
    EXPECT_EQ(every_way(shrug, json_request("Write N/A if none", city, {.null_guesses = true})).text,
              R"({"city": "N/A"})");
}

TEST(Indentation, ALineEndAfterANumberEndsIt) {
    const char* total = R"({"properties": {"n": {"type": "integer"}}, "required": ["n"], "type": "object"})";
    const Script script =
        with_chances({{": ", {{"4", 1}}}, {"4", {{"\n", 0.9}, {"0", 0.09}, {"}", 0.01}}}, {"40", {{"}", 1}}}});
    EXPECT_EQ(every_way(script, json_request("Hi", total)).text, R"({"n": 4})");
}

TEST(Indentation, ALineEndAfterABracePromisesAMember) {
    const char* optional = R"({"type": "object", "properties": {"city": {"const": true}}})";
    const auto after_the_brace = [](const char* wanted) {
        return with_chances({{"assistant\n", {{"{", 1}}}, {"{", {{wanted, 0.9}, {"}", 0.09}, {"\"", 0.01}}}});
    };
    EXPECT_EQ(every_way(after_the_brace("\n"), json_request("Hi", optional)).text, R"({"city": true})");
    const Script nothing = with_chances({{"assistant\n", {{"{}", 0.8}, {"{", 0.2}}}});
    EXPECT_EQ(every_way(nothing, json_request("Hi", optional)).text, "{}");
    EXPECT_EQ(words()->piece(every_way(after_the_brace("\n"), json_request("Hi", optional)).tokens.at(0)), "{\"");
}

TEST(RepeatedKeys, AreTakenBackAtOnceEvenInAStream) {
    std::string wanted = "{";
    for (int i = 0; i < 100; ++i) wanted += R"("a": 1, )";
    const Answer answer = reciting(wanted, json_request("Hi", R"({"additionalProperties": {"type": "integer"}})"));
    EXPECT_EQ(answer.last.finish, Finish::Stop);
    EXPECT_NO_THROW(parse_json(answer.text, "it")) << answer.text;
    EXPECT_LT(answer.tokens.size(), 50U);
}

TEST(Closing, AnAnswerThatIsCutAnywhereParsesAndIsStillCutShort) {
    const std::string wanted = R"({"a": [12.5, true, {}], "é\"": {"c": "x\u00e9\ud83d\ude00€", "d": null}})";
    Request request = json_request("Hi", "true", {.close = true});
    std::set<std::string> answers;
    for (request.max_tokens = 1; request.max_tokens < words()->encode(wanted).size(); ++request.max_tokens) {
        const Answer answer = reciting(wanted, request);
        EXPECT_TRUE(Json::accept(answer.text)) << answer.text;
        EXPECT_EQ(answer.last.finish, Finish::Length);
        EXPECT_EQ(answer.last.cut, Cut::TokenLimit);
        answers.insert(answer.text);
    }
    for (const char* kept : {"{}", R"({"a": [12.5]})", R"({"a": [12.5, true, {}], "é\"": {"c": "x\u00e9"}})"})
        EXPECT_TRUE(answers.contains(kept)) << kept;
    EXPECT_FALSE(answers.contains(R"({"a": [12]})"));
}

std::string times(int count, const std::string& text) {
    std::string result;
    for (int i = 0; i < count; ++i) result += text;
    return result;
}

TEST(Loops, ARepeatedItemOrPhraseEndsSoonAndIsNotComplete) {
    for (const auto& [schema, wanted] :
         std::map<std::string, std::string>{{R"({"type": "array"})", "[" + times(100, R"({"tag": "the tea"}, )")},
                                            {R"({"type": "array", "maxItems": 400})", "[" + times(399, "7, ") + "7]"},
                                            {R"({"type": "string"})", "\"" + times(100, "and the tea is hot ")}}) {
        const Answer answer = reciting(wanted, json_request("the cat and the dog and the tea", schema));
        EXPECT_EQ(answer.last.finish, Finish::Length) << schema;
        EXPECT_EQ(answer.last.cut, Cut::Loop) << schema;
        EXPECT_LT(answer.tokens.size(), 250U) << schema;
    }
}

TEST(Loops, DataThatReallyRepeatsIsSpared) {
    const std::string list =
        "[" + times(29, R"({"item": "Tea", "price": 3.5}, )") + R"({"item": "Tea", "price": 3.5}])";
    EXPECT_EQ(reciting(list, json_request(times(30, "TEA 3.50\n"), R"({"type": "array"})")).text, list);

    const std::string zeros = "[" + times(149, "0, ") + "0]";
    for (const char* schema : {R"({"minItems": 150})", R"({"minItems": 150, "maxItems": 150})"})
        EXPECT_EQ(reciting(zeros, json_request("Hi", schema)).text, zeros);

    Request unwatched = json_request("Hi", R"({"type": "array"})");
    unwatched.stop_loops = false;
    EXPECT_EQ(reciting(zeros, unwatched).text, zeros);
}

TEST(Details, AValueHasItsPlaceAndAConfidenceThatFollowsTheModelAndTheText) {
    const auto detail = [](const char* text, double chance, std::optional<std::size_t> logprobs = {}) {
        Request request = json_request(text, city, {.details = true});
        request.logprobs = logprobs;
        const Script script = choosing_a_city(0.01, {{"Oslo", chance}, {"Rome", 1 - chance}});
        return every_way(script, request).last.fields.value().at(0);
    };
    const FieldDetail sure = detail("Émile in Oslo", 0.999);
    EXPECT_EQ(sure.pointer, "/city");
    EXPECT_EQ(sure.span, (Span{9, 13}));
    EXPECT_GT(sure.confidence, 0.95);
    EXPECT_EQ(detail("Émile in Oslo", 0.999, 1).confidence, sure.confidence);
    EXPECT_LT(detail("Émile in Oslo", 0.55).confidence, 0.7);
    EXPECT_LT(detail("Émile at home", 0.999).confidence, sure.confidence);
}

TEST(Details, AValueThatTheSchemaDictatesIsCertain) {
    const Request request = json_request("Hi", R"({"const": {"a": "b"}})", {.details = true});
    EXPECT_EQ(reciting("", request).last.fields.value().at(0).confidence, 1);
}

TEST(Details, EveryLeafHasAPointer) {
    const Answer answer =
        reciting(R"({"a/b": [1, {"c": null}], "d": []})", json_request("Hi", "true", {.details = true}));
    std::vector<std::string> pointers;
    for (const FieldDetail& field : answer.last.fields.value()) pointers.push_back(field.pointer);
    EXPECT_EQ(pointers, (std::vector<std::string>{"/a~1b/0", "/a~1b/1/c", "/d"}));
}

}  // namespace
}  // namespace surefoot::testing
