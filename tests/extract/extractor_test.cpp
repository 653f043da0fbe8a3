// One text to one record, on a scripted model that lists the words that start with #.
#include "extract/extractor.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/text.h"
#include "support/expect_error.h"
#include "support/scripted_decoder.h"
#include "support/toy_vocabulary.h"

namespace surefoot::extract {
namespace {

std::string tags_in(std::string_view text) {
    Json tags = Json::array();
    for (std::size_t at = 0; (at = text.find('#', at)) != std::string_view::npos; ++at) {
        tags.push_back(text.substr(at + 1, text.find_first_of(" \n<", at) - at - 1));
    }
    return dump_spaced({{"tags", tags}});
}

std::unique_ptr<Service> tagger(std::size_t context) {
    const auto vocabulary = testing::toy_vocabulary();
    const auto script = [vocabulary](TokenSpan sequence, std::span<float> logits) {
        const std::string all = vocabulary->decode(sequence);
        testing::recite(vocabulary, tags_in(all.substr(0, all.rfind("assistant\n"))))(sequence, logits);
    };
    Decoder::Shape shape = testing::ScriptedDecoder::roomy;
    shape.length = context;
    auto decoder = std::make_unique<testing::ScriptedDecoder>(vocabulary, script, shape);
    return std::make_unique<Service>(std::make_unique<Engine>(std::move(decoder), EngineOptions{}), "tagger",
                                     TemplateSources{});
}

ChatRequest asking_for_tags() {
    ChatRequest request;
    request.options.describe_schema = false;
    request.options.constraint = Constraint{SchemaRule{
        Json::parse(R"({"type": "object", "properties": {"tags": {"type": "array", "items": {"type": "string"}}}})")}};
    return request;
}

std::string passage(std::string_view text, const Span& span) {
    std::string found;
    std::size_t characters = 0;
    for (const char byte : text) {
        characters += continues_character(byte) ? 0 : 1;
        if (span.begin < characters && characters <= span.end) found += byte;
    }
    return found;
}

void expect_every_tag_with_its_span(const std::string& text, const Record& record) {
    ASSERT_EQ(record.json, tags_in(text));
    const Json value = Json::parse(record.json);
    ASSERT_EQ(record.fields.size(), value["tags"].size());
    for (const FieldDetail& field : record.fields) {
        ASSERT_TRUE(field.span) << field.pointer;
        EXPECT_EQ(passage(text, *field.span), value[Json::json_pointer(field.pointer)].get<std::string>());
    }
}

TEST(Extractor, SpansCountFromTheStartOfTheDocumentThoughBlankLinesAreNotShown) {
    const auto service = tagger(400);
    const std::string text = "\n \n  café #one and #two\n\n";
    const Record record = Extractor(*service, asking_for_tags()).extract(text, {});
    expect_every_tag_with_its_span(text, record);
    EXPECT_EQ(record.parts, 1);
}

TEST(Extractor, WhatNoReaderSeesChangesOnlyTheSpans) {
    const auto service = tagger(400);
    const std::string text = "#cafe\u0301 \t\r\n \n#Vie\u0323\u0302t\u00A0#\u1112\u1161\u11AB\r\n#end";
    const Record record = Extractor(*service, asking_for_tags()).extract(text, {});
    EXPECT_EQ(record.json, "{\"tags\": [\"caf\u00E9\", \"Vi\u1EC7t\", \"\uD55C\", \"end\"]}");
    std::vector<std::string> passages;
    for (const FieldDetail& field : record.fields) passages.push_back(passage(text, field.span.value()));
    EXPECT_THAT(passages, ::testing::ElementsAre("cafe\u0301", "Vie\u0323\u0302t", "\u1112\u1161\u11AB", "end"));
}

TEST(Extractor, ALongDocumentIsReadInPartsWithNothingLostOrDoubled) {
    const auto service = tagger(400);
    std::string text;
    for (int line = 100; line < 130; ++line) text += fmt::format("déjà vu, some words and #t{} more\n", line);
    const Record record = Extractor(*service, asking_for_tags()).extract(text, {});
    expect_every_tag_with_its_span(text, record);
    EXPECT_GT(record.parts, 3);
}

TEST(Extractor, ItemsThatReallyRepeatAreAllKept) {
    const auto service = tagger(400);
    std::string text;
    for (int line = 0; line < 30; ++line)
        text += fmt::format("some words around #{} and more\n", line * line % 7 < 2 ? "tea" : "jam");
    expect_every_tag_with_its_span(text, Extractor(*service, asking_for_tags()).extract(text, {}));
}

TEST(Extractor, PartsShrinkWhenTheAnswerIsLongerThanTheText) {
    const auto service = tagger(400);
    std::string text;
    for (int line = 100; line < 140; ++line) text += fmt::format("#t{}\n", line);
    expect_every_tag_with_its_span(text, Extractor(*service, asking_for_tags()).extract(text, {}));
}

TEST(Extractor, AnAnswerThatWasCutShortIsNoRecord) {
    const auto service = tagger(400);
    ChatRequest request = asking_for_tags();
    request.options.max_tokens = 8;
    EXPECT_ERROR(Extractor(*service, request).extract("#one #two #three", {}), InvalidAnswer, "raise max_tokens");
}

TEST(Extractor, RefusesAnEmptyTextAndASystemMessageThatFillsTheContext) {
    const auto service = tagger(400);
    ChatRequest request = asking_for_tags();
    EXPECT_ERROR(Extractor(*service, request).extract(" \n\f", {}), InvalidInput, "empty");
    request.messages.push_back(Message::of(Role::System, std::string(400, 'x')));
    EXPECT_ERROR(Extractor(*service, request), ContextOverflow, "no room");
}

}  // namespace
}  // namespace surefoot::extract
