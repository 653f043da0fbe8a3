// How an answer is written beyond what its schema demands: closed objects, the order of keys, passages and years.

#include <gmock/gmock.h>

#include <fmt/core.h>

#include "base/json.h"
#include "constraint/following.h"
#include "constraint/schema.h"
#include "support/expect_error.h"

namespace surefoot::testing {
namespace {

using Answers = std::vector<std::string>;

void expect_mask(std::string_view source, const SchemaOptions& options, const Answers& allowed, const Answers& masked) {
    SCOPED_TRACE(source.substr(0, 200));
    Matcher matcher = start_of(Schema(parse_json(source, "it"), options));
    for (const std::string& text : allowed) EXPECT_TRUE(mask_allows(matcher, text)) << text;
    for (const std::string& text : masked) EXPECT_FALSE(mask_allows(matcher, text)) << text;
}

SchemaOptions about(const Answers& texts, bool quote = false) {
    std::vector<SourceText::Message> messages{{"An instruction of 12.06.1815", false}};
    for (const std::string& text : texts) messages.push_back({text});
    return {.quote = quote, .source = std::make_shared<const SourceText>(std::move(messages))};
}

TEST(ClosedObjects, APydanticSchemaGetsItsDeclaredKeysOnly) {
    const char* source = R"({"$defs": {"Place": {"properties": {"city": {"type": "string"}}, "type": "object"}},
        "properties": {"name": {"type": "string"},
                       "place": {"anyOf": [{"$ref": "#/$defs/Place"}, {"type": "null"}], "default": null}},
        "required": ["name"], "type": "object"})";
    const Answers invented{R"({"name": "a", "age": 1})", R"({"name": "a", "place": {"zip": "1"}})"};
    expect_mask(source, {}, {R"({"name": "a", "place": {"city": "b"}})"}, invented);
    expect_mask(source, {.extra_keys = true}, invented, {});
    EXPECT_FALSE(Schema(parse_json(source, "it")).check(invented[0]));
}

TEST(ClosedObjects, KeysFromEverySubschemaCount) {
    expect_mask(R"({"allOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}], "required": ["c"]})", {},
                {R"({"a": 1, "b": 1, "c": 1})"}, {R"({"c": 1, "d": 1})"});
}

TEST(ClosedObjects, AnObjectStaysOpenWhereItsSchemaSaysOrNeedsIt) {
    for (const char* rule :
         {R"("additionalProperties": true)", R"("additionalProperties": {"type": "integer"})",
          R"("additionalProperties": {})", R"("patternProperties": {"^x": {}})", R"("unevaluatedProperties": true)",
          R"("minProperties": 2)", R"("not": {"properties": {"a": {}}, "additionalProperties": false})"}) {
        expect_mask(fmt::format(R"({{"properties": {{"a": {{}}}}, {}}})", rule), {}, {R"({"a": 1, "x": 1})"}, {});
    }
    expect_mask(R"({"type": "object"})", {}, {R"({"x": 1})"}, {});
    expect_mask(R"({"type": "object", "properties": {}})", {}, {R"({"x": 1})"}, {});
    expect_mask(R"({"type": "object", "required": ["a"]})", {}, {R"({"a": 1, "x": 1})"}, {});
}

TEST(KeyOrder, ASkippedKeyMayComeAtAnyLaterTime) {
    expect_mask(R"({"properties": {"a": {}, "b": {}, "c": {}}})", {}, {R"({"c": 1, "a": 1})", "{}"},
                {R"({"c": 1, "a": 1, "c": 1})"});
    expect_mask(R"({"properties": {"o": {}, "r": {}, "s": {}, "t": {}}, "required": ["r", "s"]})", {},
                {R"({"r": 1, "o": 1, "s": 1})", R"({"r": 1, "s": 1, "t": 1, "o": 1})"},
                {R"({"s": 1, "r": 1})", R"({"r": 1, "t": 1, "s": 1})", R"({"r": 1, "o": 1})"});
    expect_mask(R"({"properties": {"a": {}, "b": {}, "c": {}}, "minProperties": 1, "maxProperties": 2})", {},
                {R"({"c": 1, "a": 1})"}, {"{}", R"({"c": 1, "a": 1, "b": 1})"});
}

TEST(KeyOrder, ASkippedKeyMayComeLateAtAnySizeOfObject) {
    for (const int required : {0, 3, 100}) {
        Json source{{"required", Json::array()}};
        std::string members;
        for (int i = 0; i < 150; ++i) source["properties"][fmt::format("o{}", i)] = Json::object();
        for (int i = 0; i < required; ++i) {
            source["properties"][fmt::format("r{}", i)] = Json::object();
            source["required"].push_back(fmt::format("r{}", i));
            members += fmt::format(R"("r{}": 1, )", i);
        }
        expect_mask(source.dump(), {}, {"{" + members + R"("o149": 1, "o70": 1, "o0": 1})"},
                    {"{" + members + R"("o0": 1, "x": 1})"});
    }
}

TEST(KeyOrder, ArgumentsMayComeInAnyOrder) {
    expect_mask(R"({"properties": {"a": {}, "b": {}, "c": {}}, "required": ["a", "b"]})", {.any_order = true},
                {R"({"c": 1, "b": 1, "a": 1})", R"({"a": 1, "b": 1})"},
                {R"({"b": 1})", R"({"b": 1, "a": 1, "b": 1})", R"({"a": 1, "b": 1, "x": 1})"});
}

TEST(Quote, AFreeStringIsAPassageOfTheText) {
    const SchemaOptions options =
        about({"Café \"Zur Post\"\r\n  Main St. C:\\tmp RM15.00 {東京都}\x01 25/01/2018 7-9"}, true);
    expect_mask(
        R"({"type": "string"})", options,
        {R"("")", R"("Café")", R"("\"Zur Post\" Main")", R"("C:\\tmp")", R"("15.00")", R"("25/01/2018 7")",
         R"("京都}\u0001")"},
        {R"("Caf")", R"("café")", R"(" Main")", R"("Main ")", R"("Post Main")", R"("5.00")", R"("15")", R"("2018")"});
    expect_mask(R"({"type": "string", "minLength": 1, "maxLength": 4})", options, {R"("Café")"},
                {R"("")", R"("Main St")", R"("x")"});
    expect_mask(R"({"anyOf": [{"enum": ["other"]}, {"type": "string", "pattern": "^\\d$"}]})", options,
                {R"("other")", R"("7")"}, {});
}

TEST(Quote, APassageComesFromOneOfTheTexts) {
    expect_mask(R"({"type": "string"})", about({"a b", "", "c d"}, true), {R"("a b")", R"("d")"},
                {R"("b c")", R"("bc")", R"("An")"});
    expect_mask(R"({"type": "string"})", about({""}, true), {R"("")"}, {R"("a")"});
}

TEST(Quote, ASubschemaDecidesForItselfAndWhatItHolds) {
    const char* source = R"({"$defs": {"Text": {"type": "string"}}, "properties": {
        "on": {"anyOf": [{"$ref": "#/$defs/Text"}, {"type": "null"}], "x-quote": true},
        "off": {"$ref": "#/$defs/Text", "x-quote": false},
        "list": {"type": "array", "items": {"$ref": "#/$defs/Text"}, "x-quote": true},
        "code": {"type": "string", "pattern": "^[A-Z]+$", "x-quote": true},
        "plain": {"$ref": "#/$defs/Text"}}})";
    const Answers allowed{R"({"on": "Oslo", "off": "Rome", "list": ["NO"], "code": "NO"})", R"({"on": null})"};
    const Answers masked{R"({"on": "Rome"})", R"({"list": ["Rome"]})", R"({"code": "IT"})", R"({"code": "Oslo"})"};
    for (const bool quote : {false, true}) expect_mask(source, about({"Oslo, NO"}, quote), allowed, masked);
    expect_mask(source, about({"Oslo"}), {R"({"plain": "Rome"})"}, {});
    expect_mask(source, about({"Oslo"}, true), {}, {R"({"plain": "Rome"})"});
    EXPECT_ERROR(Schema(parse_json(R"({"x-quote": "yes"})", "it"), about({"a"})), InvalidConstraint, "x-quote");
}

TEST(Dates, AYearIsOneThatTheTextSupports) {
    const char* date = R"({"type": "string", "format": "date"})";
    expect_mask(date, about({"Born in 1879. Invoice of 03.02.2026"}),
                {R"("2026-02-03")", R"("2027-02-03")", R"("1879-03-14")", R"("1815-06-18")"},
                {R"("0302-02-20")", R"("2003-02-20")", R"("0000-01-01")"});
    expect_mask(date, about({"12/06/87"}), {R"("1987-06-12")"}, {R"("1206-01-01")"});
    expect_mask(R"({"format": "date-time"})", about({"on 12 May 2026"}), {R"("2026-05-12T10:00:00Z")"},
                {R"("1205-05-12T10:00:00Z")"});
    expect_mask(date, about({"When was Hastings? Ask 10.20.30.40"}), {R"("1066-10-14")"}, {R"("0000-10-14")"});
    expect_mask(date, about({"It is 03.02.2026. When was Hastings?"}), {R"("1066-10-14")"}, {});
    expect_mask(date, about({"When did version 2.10.14 appear?"}), {R"("2003-10-14")"}, {});
    expect_mask(R"({"format": "date", "x-quote": false})", about({"13.02.2026"}), {R"("1066-10-14")"}, {});
}

TEST(Spans, CountCodePointsAndPreferTheLabelledPlace) {
    const SourceText source(
        {{"Oslo"}, {"Café 😀 Rome\n  Nord, 2 items: 1.234,50 cash 15.00 TOTAL: 15.00, -3 or 1,200"}, {"Bern", false}});
    EXPECT_TRUE(source.mentions("bern"));
    const auto locate = [&](const Json& value, const char* key = "") { return source.locate(value, key, true); };
    EXPECT_EQ(locate("Rome Nord"), (Span{7, 18}));
    EXPECT_EQ(locate("rome"), (Span{7, 11}));
    EXPECT_EQ(source.locate("rome", "", false), std::nullopt);
    EXPECT_EQ(locate("Oslo"), (Span{0, 4, 0}));
    EXPECT_EQ(locate(1234.5), (Span{29, 37}));
    EXPECT_EQ(locate(15), (Span{43, 48}));
    EXPECT_EQ(locate(15, "grand_total"), (Span{56, 61}));
    EXPECT_EQ(locate(-3), (Span{63, 65}));
    EXPECT_EQ(locate(1200), (Span{69, 74}));
    for (const Json& absent : {Json("Rom"), Json("Bern"), Json(""), Json(50), Json(1), Json(-2), Json(true), Json()})
        EXPECT_EQ(locate(absent), std::nullopt) << absent;
}

}  // namespace
}  // namespace surefoot::testing
