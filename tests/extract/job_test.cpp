// Order, formats and resuming, with a function in place of the model.
#include "extract/job.h"

#include <fstream>
#include <future>
#include <sstream>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/spawn.h"
#include "extract/columns.h"
#include "support/captured_log.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"

namespace surefoot::extract {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Texts = std::vector<std::pair<std::string, std::string>>;

const Texts three_texts{{"a", "one"}, {"=b", "two,\n\"2\""}, {"c", "three"}};

Record echo(std::string_view text, const Waiting& /*waiting*/) {
    if (text == "bad") throw Error(ErrorCode::InvalidAnswer, "no good");
    return {dump_spaced({{"text", text}}), {{"/text", 0.5, Span{0, 1}}}};
}

std::chrono::steady_clock::time_point much_later() { return std::chrono::steady_clock::now() + std::chrono::hours(1); }

JobOptions options_for(const char* schema = R"({"properties": {"text": {"type": "string"}}})") {
    JobOptions options{.model = "model"};
    options.request.options.constraint = Constraint{SchemaRule{Json::parse(schema)}};
    return options;
}

Inputs inputs_of(const Texts& texts) {
    Inputs inputs({}, {});
    for (const auto& [source, text] : texts) inputs.add_text(source, text);
    return inputs;
}

// The sources that were worked on.
std::vector<std::string> finish(Job& job, const ExtractFunction& extract = echo) {
    job.start(extract, 2);
    std::vector<std::string> sources;
    while (const auto result = job.next(much_later())) sources.push_back(result->outcome.source);
    return sources;
}

TEST(Job, KeepsTheOrderAndStaysFewDocumentsAheadOfASlowOne) {
    Texts texts;
    std::vector<std::string> sources;
    for (int i = 0; i < 200; ++i) texts.emplace_back(sources.emplace_back(std::to_string(i)), std::to_string(i));
    std::promise<void> later_ones_ran;
    std::atomic<int> begun = 0;
    int begun_before_the_first_ended = 0;
    Job job(options_for(), inputs_of(texts));
    EXPECT_EQ(finish(job,
                     [&](std::string_view text, const Waiting& waiting) {
                         ++begun;
                         if (text == "9") later_ones_ran.set_value();
                         if (text == "0") {
                             later_ones_ran.get_future().wait();
                             for (int i = 0; i < 1000; ++i) std::this_thread::yield();
                             begun_before_the_first_ended = begun;
                         }
                         return echo(text, waiting);
                     }),
              sources);
    EXPECT_LE(begun_before_the_first_ended, 12);
}

TEST(Job, AnswersAPipeAsItFillsAndCanEndWhileItIsEmpty) {
    const Pipe pipe;
    const std::string line = "{\"text\": \"one\"}\n";
    ASSERT_EQ(write(pipe.writer.get(), line.data(), line.size()), std::ssize(line));
    Inputs inputs({.column = "text"}, {});
    inputs.add_path(fmt::format("/dev/fd/{}", pipe.reader.get()));
    Job job(options_for(), std::move(inputs));
    job.start(echo, 2);
    EXPECT_EQ(job.next(much_later())->outcome.record->json, R"({"text": "one"})");
    EXPECT_FALSE(job.next(std::chrono::steady_clock::now()));
    EXPECT_FALSE(job.finished());
}

TEST(Csv, TextStaysTextAndNumbersStayNumbers) {
    const auto format = OutputFormat::named("csv", Json::parse(R"({"properties": {"error": {}, "=x": {}}})"), false);
    EXPECT_EQ(format->header(false), "source,\"record.error\",\"'=x\",\"confidence\",\"error\"\r\n");
    const auto row = [&](const char* json) { return format->line_of({"-s", Record{json, {{"", 0.5}, {"", 0.25}}}}); };
    EXPECT_EQ(row(R"json({"error": "=CMD(\"x\")", "=x": -3})json"), "\"'-s\",\"'=CMD(\"\"x\"\")\",-3,0.25,\r\n");
    EXPECT_EQ(row(R"({"error": " @a", "=x": ["+b"]})"), "\"'-s\",\"' @a\",\"[\"\"+b\"\"]\",0.25,\r\n");
    EXPECT_ERROR(row(R"({"new": 1})"), Unsupported, "no column");
}

TEST(Csv, ClosedObjectsAreSpreadAndNothingIsLeftOut) {
    const Json schema = Json::parse(R"({"properties": {
        "to": {"anyOf": [{"$ref": "#/$defs/place"}, {"type": "null"}]},
        "map": {"type": "object", "additionalProperties": {"type": "integer"}}},
        "$defs": {"place": {"type": "object", "properties": {"city": {"type": "string"}, "zip": {}}}}})");
    const Columns closed(schema, false);
    EXPECT_THAT(closed.names(), ElementsAre("to.city", "to.zip", "map"));
    EXPECT_EQ(dump_compact(closed.values_of(Json::parse(R"({"map": {"a": 1}, "to": {"city": "x"}})"))),
              R"(["x",null,{"a":1}])");
    EXPECT_EQ(dump_compact(closed.values_of(Json::parse(R"({"to": null})"))), "[null,null,null]");
    const Columns open(schema, true);
    EXPECT_THAT(open.names(), ElementsAre("to", "map", "other"));
    EXPECT_EQ(dump_compact(open.values_of(Json::parse(R"({"map": {}, "new": 1})"))), R"([null,{},{"new":1}])");
    EXPECT_THAT(Columns(Json::parse(R"({"type": "array"})"), false).names(), ElementsAre("record"));
}

class Resuming : public ::testing::TestWithParam<const char*> {
protected:
    Resuming() { options.out = folder.path() / name; }

    std::vector<std::string> run(const Texts& texts) {
        Job job(options, inputs_of(texts));
        return finish(job);
    }

    std::string bytes_of(const std::string& file) const {
        return (std::ostringstream() << std::ifstream(folder.path() / file, std::ios::binary).rdbuf()).str();
    }

    // What one run that nothing disturbs writes.
    std::string fresh(const Texts& texts) {
        const testing::ScratchFolder other;
        JobOptions elsewhere = options;
        elsewhere.out = other.path() / name;
        Job job(elsewhere, inputs_of(texts));
        finish(job);
        return bytes_of(*elsewhere.out);
    }

    testing::ScratchFolder folder;
    std::string name = std::string("out.") + GetParam();
    std::string journal = "." + name + ".resume";
    JobOptions options = options_for();
};

INSTANTIATE_TEST_SUITE_P(Formats, Resuming, ::testing::Values("jsonl", "csv"));

TEST_P(Resuming, AFileAndAJournalCutAnywhereEndUpWhole) {
    const Texts texts{three_texts[0], {"x", "bad"}, three_texts[1], three_texts[2]};
    run(texts);
    const std::string whole = bytes_of(name);
    const std::string notes = bytes_of(journal);
    for (std::size_t size = 0; size <= whole.size(); ++size) {
        const bool at_line_end = whole[size] == '\n' || (size > 0 && whole[size - 1] == '\n');
        if (!at_line_end && size % 31 > 1) continue;
        folder.write(name, whole.substr(0, size));
        folder.write(journal, notes.substr(0, notes.size() - size % 50));
        run(texts);
        ASSERT_EQ(bytes_of(name), whole) << size;
        ASSERT_THAT(run(texts), ElementsAre("x")) << size;
    }
}

TEST_P(Resuming, OnlyWhatIsNewChangedOrFailedIsExtractedAgain) {
    run({{"a", "one"}, {"b", "bad"}, {"c", "three"}, {"d", "four"}});
    const Texts later{{"a", "one"}, {"new", "x"}, {"b", "two"}, {"c", "3"}, {"d", "four"}};
    EXPECT_THAT(run(later), ElementsAre("new", "b", "c"));
    EXPECT_EQ(bytes_of(name), fresh(later));
    EXPECT_THAT(run(later), ElementsAre());
}

TEST_P(Resuming, RecordsOfDocumentsThatAreGoneStay) {
    run(three_texts);
    run({{"d", "four"}});
    Texts all = three_texts;
    all.emplace_back("d", "four");
    EXPECT_EQ(bytes_of(name), fresh(all));
}

TEST_P(Resuming, OtherSettingsAreRefusedByNameButAHigherLimitIsNot) {
    run(three_texts);
    const std::string before = bytes_of(name);
    options.request.options.max_tokens = 9999;
    EXPECT_THAT(run(three_texts), ElementsAre());
    options.request.options.quote = true;
    EXPECT_ERROR(run(three_texts), InvalidInput, "another setting for quoting");
    options.request = options_for(R"({"properties": {"text": {"maxLength": 9}}})").request;
    EXPECT_ERROR(run(three_texts), InvalidInput, "another schema");
    EXPECT_EQ(bytes_of(name), before);
    fs::remove(*options.out);
    EXPECT_EQ(run(three_texts).size(), 3);
}

TEST_P(Resuming, AFileThatIsNotOursIsLeftAlone) {
    for (const char* bytes : {"notes", "id,text\n1,a\n", "{\"source\": \"a\", \"text\": \"b\"}\n", "\nnotes", "{}"}) {
        folder.write(name, bytes);
        EXPECT_ERROR(run(three_texts), InvalidInput, "is not from this extraction");
        EXPECT_EQ(bytes_of(name), bytes);
        EXPECT_FALSE(fs::exists(folder.path() / journal));
    }
}

TEST_P(Resuming, ASecondJobOnTheSameFileIsRefused) {
    const Job first(options, inputs_of(three_texts));
    EXPECT_ERROR(run(three_texts), Busy, "another extraction");
}

TEST_P(Resuming, AFileWithoutItsJournalIsTakenUpWithAWarning) {
    folder.write(name, fresh({three_texts[0]}));
    const testing::CapturedLog log;
    EXPECT_THAT(run(three_texts), ElementsAre("=b", "c"));
    EXPECT_THAT(log.text(), HasSubstr("lost its journal"));
    EXPECT_THAT(run({{"a", "changed"}}), ElementsAre("a"));
}

}  // namespace
}  // namespace surefoot::extract
