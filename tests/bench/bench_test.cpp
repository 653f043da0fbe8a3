#include "bench/bench.h"

#include <gmock/gmock.h>

#include <csignal>
#include <mutex>

#include <fmt/core.h>

#include "base/json.h"
#include "base/text_file.h"
#include "bench/child_server.h"
#include "bench/report.h"
#include "bench/score.h"
#include "bench/scripted_server.h"
#include "bench/summary.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"

namespace surefoot::bench {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using testing::ScratchFolder;
using testing::ScriptedServer;

std::string line_for(const std::string& id, const std::string& more = "") {
    return fmt::format(R"({{"custom_id": "{0}", "body": {{"messages": [{{"content": "{0}"}}], "max_tokens": 9{1}}}}})"
                       "\n",
                       id, more);
}

std::string say_hello(const std::string& /*request*/) {
    return R"({"choices": [{"message": {"content": "hello"}, "finish_reason": "stop"}],
               "usage": {"prompt_tokens": 7, "completion_tokens": 3}, "timings": {"steps": 2}})";
}

Sample sample(double prompt, double generation, std::uint64_t tokens, const std::string& content = "{}") {
    return {prompt, {.seconds = generation, .answer = {.content = content}, .tokens = tokens}};
}

TEST(Workloads, AnEvenSampleReachesEveryGroup) {
    const ScratchFolder scratch;
    std::string lines = "\xEF\xBB\xBF\r\n";
    for (int i = 0; i < 12; ++i) lines += line_for(fmt::format("{}_{}", i < 4 ? "qa" : i < 8 ? "math_word" : "rag", i));
    Workload workload = read_workload(scratch.write("free.jsonl", lines));
    EXPECT_EQ(workload.name, "free");
    thin_out(workload, 20);
    EXPECT_EQ(workload.cases.size(), 12U);
    thin_out(workload, 3);
    EXPECT_THAT(groups_of(workload), ElementsAre("qa", "math_word", "rag"));
    EXPECT_EQ(workload.cases[1].id, "math_word_6");
}

TEST(Workloads, EveryServerGetsTheSameUnstreamedSeededRequest) {
    const ScratchFolder scratch;
    const Case item =
        read_workload(
            scratch.write("w", line_for("a", R"(, "model": "x", "stream": true, "max_completion_tokens": 5)")))
            .cases[0];
    EXPECT_EQ(item.body, R"({"messages":[{"content":"a"}],"max_tokens":5,"seed":1})");
    EXPECT_EQ(item.prompt_body, R"({"messages":[{"content":"a"}],"max_tokens":1,"seed":1})");
}

TEST(Workloads, ABadFileIsRefusedWithItsLine) {
    const ScratchFolder scratch;
    EXPECT_ERROR(read_workload(scratch.write("w", line_for("a") + "{")), InvalidInput, "at line 2, column");
    EXPECT_ERROR(read_workload(scratch.write("w", "\n[1]")), InvalidInput, "line 2 of");
    EXPECT_ERROR(read_workload(scratch.write("w", R"({"body": {"prompt": "x"}})")), InvalidInput, "\"messages\"");
    EXPECT_ERROR(read_workload(scratch.write("w", " \n")), InvalidInput, "holds no request");
    const Workload workload = read_workload(scratch.write("w", line_for("a")));
    EXPECT_ERROR(require_distinct({workload, workload}), InvalidInput, "\"a\" in w repeats");
}

TEST(Workloads, TheBuiltInOnesCoverCallsRecordsAndProse) {
    const std::vector<Workload> workloads = built_in_workloads();
    ASSERT_EQ(workloads.size(), 3U);
    EXPECT_NO_THROW(require_distinct(workloads));
    for (const Case& item : workloads[0].cases) EXPECT_TRUE(item.demands_call && !item.expected.empty());
    for (const Case& item : workloads[1].cases) EXPECT_TRUE(item.demands_json && score(item, {item.expected}).correct);
    for (const Case& item : workloads[2].cases) EXPECT_TRUE(heeds_demand(item, {"prose"}));
}

TEST(Scores, ARecordIsJudgedScalarByScalarAndAbsentEqualsNull) {
    const auto judge = [](const std::string& content) {
        const Score result = score({.expected = R"({"a": 1, "b": {"c": ["x", "y"], "d": null}})"}, {content});
        return fmt::format("{} {}/{}", result.correct, result.right_fields, result.fields);
    };
    EXPECT_EQ(judge(R"({"b": {"d": null, "c": ["x", "y"]}, "a": 1.0})"), "true 4/4");
    EXPECT_EQ(judge(R"({"a": 1, "b": {"c": ["x", "y"], "d": null}, "e": 0})"), "false 4/4");
    EXPECT_EQ(judge(R"({"a": "1", "b": {"c": ["x"]}})"), "false 2/4");
    EXPECT_EQ(judge(R"({"a": 1, "b": {"c": ["x", "y"]}})"), "true 4/4");
    EXPECT_EQ(judge(R"({"a": 1, "b": {"c": ["x", "y", "z"]}})"), "false 4/4");
    EXPECT_EQ(judge(R"({"a": 1, "b": [0, 1]})"), "false 1/4");
    EXPECT_EQ(judge(R"({"a": 1, "b)"), "false 0/4");
    EXPECT_TRUE(score({.expected = R"("Paris")"}, {" Paris\n"}).correct);
    EXPECT_EQ(score({}, {"anything"}).fields, 0U);
}

TEST(Scores, AStringIsRightButForCaseSpacesALeadingTheAndAFinalStop) {
    const auto right = [](const char* expected, const char* given) {
        return score({.expected = dump_compact({{"a", expected}})}, {dump_compact({{"a", given}})}).correct;
    };
    EXPECT_TRUE(right("The Mill", " mill."));
    EXPECT_TRUE(right("7/4,KAWASAN X", "7/4, Kawasan\nX"));
    EXPECT_TRUE(right("CAFÉ ΩΜΕΓΑ", "café ωμεγα"));
    EXPECT_FALSE(right("Theatre", "atre"));
    EXPECT_FALSE(right("Café", "Cafe"));
    EXPECT_FALSE(right("Leeds,", "Leeds"));
    EXPECT_FALSE(right("1.5", "15"));
}

TEST(Scores, AnUnfinishedAnswerHasNoRightFieldEvenIfItParses) {
    const Case record{.expected = R"({"a": 1, "b": null})"};
    const Score cut = score(record, {.content = R"({"a": 1})", .finish_reason = "length"});
    EXPECT_EQ(cut.right_fields, 0U);
    EXPECT_EQ(cut.null_fields, 1U);
    EXPECT_EQ(score(record, {"Sorry."}).right_fields, 0U);
    const Case call{.expected = R"({"name": "f"})", .offers_tools = true};
    EXPECT_EQ(score(call, {.calls = {{"f", "{}"}}, .finish_reason = "length"}).right_fields, 0U);
}

TEST(Scores, AKeyIsInventedIfItIsNeitherDeclaredNorExpected) {
    const ScratchFolder scratch;
    const Case item =
        read_workload(
            scratch.write("w", dump_compact(Json::parse(R"({"expected": {"a": [{"x": 1}]}, "body": {"messages": [],
        "response_format": {"json_schema": {"schema": {"properties": {"a": {}, "b": {}}}}}}})"))))
            .cases[0];
    EXPECT_TRUE(score(item, {R"({"a": [{"x": 1}], "b": null})"}).correct);
    const Score guess = score(item, {R"({"a": [{"x": 1}], "b": 2})"});
    EXPECT_FALSE(guess.correct);
    EXPECT_EQ(guess.invented_keys, 0U);
    EXPECT_EQ(score(item, {R"({"a": [{"x": 1}, {"x": 2, "y": 3}], "c": {"d": null}})"}).invented_keys, 2U);
}

TEST(Scores, ASpanIsTrueIfItsCodePointsSpellTheValue) {
    const auto is_true = [](const char* pointer, const char* span) {
        const Score result = score({.user_text = "😀 Köln\nSüd: 1.356,60 €"},
                                   {.content = R"({"place": "Köln Süd", "sums": [1356.6]})",
                                    .fields = fmt::format(R"({{"{}": {{"span": {}}}}})", pointer, span)});
        EXPECT_EQ(result.spans, 1U);
        return result.true_spans == 1;
    };
    EXPECT_TRUE(is_true("/place", "[2, 10]"));
    EXPECT_TRUE(is_true("/sums/0", "[12, 20]"));
    EXPECT_FALSE(is_true("/sums/0", "[12, 17]"));
    for (const char* span : {"[2, 9]", "[5, 15]", "[2, 99]", "[10, 2]", "[-1, 3]", "[2]", "7"})
        EXPECT_FALSE(is_true("/place", span)) << span;
    for (const char* pointer : {"/absent", "no slash"}) EXPECT_FALSE(is_true(pointer, "[2, 10]")) << pointer;
}

TEST(Scores, ASpanInAnEarlierMessageIsNotCounted) {
    const Answer answer{.content = R"({"a": "x"})", .fields = R"({"/a": {"span": [0, 1], "message": 0}})"};
    EXPECT_EQ(score({.user_text = "y"}, answer).spans, 0U);
}

TEST(Scores, TheAurocIsTheShareOfPairsInTheRightOrder) {
    // Of the six pairs, 0.9 wins two, 0.5 wins one and ties one, and 0.1 wins none.
    EXPECT_EQ(auroc({{0.5, false}, {0.9, true}, {0.1, true}, {0.5, true}, {0.2, false}}), 3.5 / 6);
    EXPECT_EQ(auroc({{0.9, true}, {0.8, true}}), std::nullopt);
}

TEST(Scores, ACallNeedsItsNameAndAnAcceptedValueForEachArgument) {
    const Case item{.expected = R"({"name": "f", "arguments": {"city": ["NYC", "New York"], "unit": ["km", ""]}})",
                    .offers_tools = true};
    const auto correct = [&](const std::vector<Answer::Call>& calls) { return score(item, {.calls = calls}).correct; };
    const Answer::Call right = {"f", R"({"city": "New York"})"};
    EXPECT_TRUE(correct({right}));
    EXPECT_TRUE(correct({{"f", R"({"unit": "km", "city": "NYC"})"}}));
    EXPECT_FALSE(correct({}));
    EXPECT_FALSE(correct({{"f", R"({"city": "new york"})"}}));
    EXPECT_TRUE(score({.expected = R"({"name": "f", "arguments": {"at": [{"x": 1, "y": [2]}]}})", .offers_tools = true},
                      {.calls = {{"f", R"({"at": {"y": [2.0], "x": 1}})"}}})
                    .correct);
    EXPECT_FALSE(correct({right, right}));
    EXPECT_FALSE(correct({{"g", right.arguments}}));
    for (const char* wrong :
         {R"({"unit": "km"})", R"({"city": "NYC", "unit": "m"})", R"({"city": "NYC", "x": 1})", "{"}) {
        EXPECT_FALSE(correct({{"f", wrong}})) << wrong;
    }
}

Report example_report() {
    const Workload workload{"records",
                            {{.id = "a_1", .group = "a", .expected = "{}", .demands_json = true},
                             {.id = "b_1", .group = "b", .expected = "{}", .demands_json = true}}};
    const Sample failed{0, {.error = "HTTP 400: no"}};
    return {"m.gguf",
            "a machine",
            {{"fast", true}, {"slow", true}, {"flaky"}, {"<deaf>"}},
            {{workload,
              {{sample(1, 1, 10), sample(1, 3, 10)},
               {sample(1, 4, 10), sample(1, 4, 10, "{ }")},
               {failed, sample(5, 9, 20)},
               {sample(1, 1, 1, "Sure!"), sample(1, 1, 1, "Here")}}}}};
}

TEST(Summaries, GainsCoverOnlyWhatBothServed) {
    const std::vector<Summary> sums = summarize(example_report().workloads[0]);
    EXPECT_FALSE(sums[0].gain);
    EXPECT_DOUBLE_EQ(sums[1].gain.value().generation, 2);
    EXPECT_DOUBLE_EQ(sums[1].gain.value().end_to_end, 10.0 / 6);
    EXPECT_EQ(sums[1].identical, 1U);
    EXPECT_DOUBLE_EQ(sums[2].gain.value().generation, 3);
    EXPECT_DOUBLE_EQ(sums[2].gain.value().per_token, 1.5);
    EXPECT_EQ(sums[2].correct, 1U);
    EXPECT_EQ(sums[2].judged, 2U);
    EXPECT_FALSE(sums[3].gain);
    EXPECT_DOUBLE_EQ(summarize(example_report().workloads[0], "a")[1].gain.value().generation, 4);
}

TEST(Reports, TheTableGivesFiguresGroupsAndWhoCouldNotServe) {
    const Report report = example_report();
    std::string table = render_table(report, report.workloads[0]);
    std::erase(table, ' ');
    EXPECT_THAT(table, HasSubstr("|slow|2.00|8.00|10.00|0/20|2.5|2/2|2/2|100.0%|2.00×|1.67×|1/2|\n"));
    EXPECT_THAT(table, HasSubstr("|slow|4.00×|1.33×|\n|flaky|-|1.50×|\n"));
    EXPECT_THAT(table, HasSubstr("flakyfailed1of2requests"));
    EXPECT_THAT(table, HasSubstr("<deaf>cannotservethisworkload"));
}

TEST(Reports, TheChartScalesItsBarsAndEscapesNames) {
    const std::string svg = render_chart(example_report());
    EXPECT_THAT(svg, HasSubstr("&lt;deaf&gt;"));
    EXPECT_THAT(svg, HasSubstr("4.00 + 1.00 s, 100% of fields right"));
    for (const char* width : {"width=\"61.4\"", "width=\"122.9\""}) EXPECT_THAT(svg, HasSubstr(width));
    EXPECT_THAT(svg, Not(HasSubstr("nan")));
}

TEST(Measuring, SendsThePromptThenTheWholeRequestOnceAndTakesTurns) {
    std::mutex mutex;
    std::string order;
    const auto recorder = [&](char name) {
        return [&, name](const std::string& body) {
            const Json request = Json::parse(body);
            const std::scoped_lock lock(mutex);
            order += fmt::format("{}{}{} ", name, request["messages"][0].value("content", ""),
                                 request.value("max_tokens", 0));
            return say_hello(body);
        };
    };
    const ScriptedServer first(recorder('A'));
    const ScriptedServer second(recorder('B'));
    const ScratchFolder scratch;
    const Results results =
        measure(read_workload(scratch.write("w", line_for("x") + line_for("y"))),
                {Endpoint(first.url()), Endpoint(second.url() + "/v1/")}, [](const std::string&) {});
    EXPECT_EQ(order, "Ax1 Ax9 Bx1 Bx9 By1 By9 Ay1 Ay9 ");
    const Reply& reply = results.samples[1][0].reply;
    EXPECT_EQ(reply.answer.content, "hello");
    EXPECT_EQ(reply.tokens, 3U);
    EXPECT_EQ(reply.timings.at("steps"), 2);
}

TEST(Endpoints, NameTheModelAndTurnBadRepliesIntoErrors) {
    const auto echo = [](const std::string& body) { return dump_compact({{"error", {{"message", body}}}}); };
    const ScriptedServer one(echo);
    EXPECT_EQ(Endpoint(one.url()).chat(R"({"n":1})").error, R"(HTTP 400: {"model":"tiny","n":1})");
    const ScriptedServer two(echo, R"([{"id": "a"}, {"id": "b"}])");
    EXPECT_ERROR(Endpoint(two.url()), InvalidInput, "#MODEL");
    EXPECT_THAT(Endpoint(two.url() + "#b:1").chat(R"({"n":1})").error, HasSubstr(R"("model":"b:1")"));
    for (const char* nonsense : {"<html>", "{}", R"({"choices": [{"message": 1}]})"}) {
        const ScriptedServer server([=](const std::string&) { return nonsense; }, "null");
        EXPECT_THAT(Endpoint(server.url()).chat(R"({"n":1})").error, HasSubstr("not a chat completion"));
    }
}

TEST(ChildServers, EndWithTheirOwnerAndExplainAFailedStart) {
    pid_t process = 0;
    {
        const ChildServer child({"sh", "-c", "echo $$; echo 'listening on http://127.0.0.1:5' >&2; exec sleep 600"});
        EXPECT_EQ(child.url(), "http://127.0.0.1:5");
        process = std::stoi(child.remarks());
        EXPECT_EQ(kill(process, 0), 0);
    }
    EXPECT_NE(kill(process, 0), 0);
    EXPECT_ERROR(ChildServer({"sh", "-c", "echo no such model >&2"}), InvalidInput, "no such model");
}

// The program is a script that prints its arguments and announces the scripted server.
class Benchmarking : public ::testing::Test {
protected:
    Benchmarking() {
        options_.program = scratch_.write(
            "surefoot", fmt::format("#!/bin/sh\necho \"$@\"\necho listening on {}\nexec sleep 600\n", server_.url()));
        std::filesystem::permissions(options_.program, std::filesystem::perms::owner_all);
        options_.workloads = {scratch_.write("w.jsonl", line_for("x") + line_for("y"))};
    }

    bool run_with(const std::function<void(Options&)>& change) {
        Options options = options_;
        change(options);
        const auto keep = [&](const std::string& text) { printed_ += text + "\n"; };
        return run(options, {keep, keep});
    }

    ScratchFolder scratch_;
    ScriptedServer server_{[](const std::string& body) {
        return body.find("refuse") == std::string::npos ? say_hello(body) : R"({"error": "refused"})";
    }};
    Options options_{.model = "m.gguf", .out = scratch_.path() / "report"};
    std::string printed_;
};

TEST_F(Benchmarking, StartsEachVariantWithItsOptionsAndWritesTheReport) {
    EXPECT_TRUE(run_with([&](Options& options) {
        options.common_options = {"--threads", "3"};
        options.draft_options = {"--draft", "d.gguf"};
        options.peers = {"n=3=" + server_.url()};
        options.limit = 1;
    }));
    for (const char* rest : {"\n", " --draft d.gguf\n", " --speculate off\n", " --speculate off --kernels stock\n"}) {
        EXPECT_THAT(printed_, HasSubstr(std::string("serve m.gguf --port 0 --threads 3") + rest));
    }
    const Json report = Json::parse(read_text_file(options_.out + ".json"));
    EXPECT_EQ(report["version"], 1);
    EXPECT_EQ(report["workloads"][0]["summary"]["surefoot plain"]["identical"], 1);
    EXPECT_EQ(report["workloads"][0]["cases"][0]["samples"]["n=3"]["content"], "hello");
    EXPECT_THAT(read_text_file(options_.out + ".svg"), HasSubstr("surefoot draft"));
}

TEST_F(Benchmarking, ReportsAccuracyEvidenceAndConditionsInEveryForm) {
    const auto extractor = [](double confidence) {
        return [=](const std::string& body) {
            if (!Json::parse(body).value("field_details", false)) return say_hello(body);
            Json reply = Json::parse(say_hello(body));
            reply["choices"][0]["message"]["content"] = R"({"city": "Lisbon", "zip": "1", "mood": "glad"})";
            reply["choices"][0]["fields"] = {{"/city", {{"confidence", confidence}, {"span", {3, 9}}}},
                                             {"/zip", {{"confidence", 0.4}, {"span", {0, 2}}}}};
            return reply.dump();
        };
    };
    const ScriptedServer sure(extractor(0.9));
    const ScriptedServer unsure(extractor(0.3));
    scratch_.write("surefoot", fmt::format("#!/bin/sh\necho listening on {}\nexec sleep 600\n", sure.url()));
    EXPECT_TRUE(run_with([&](Options& options) {
        options.workloads = {scratch_.write("d.jsonl",
                                            R"({"body": {"messages": [{"role": "user", "content": "In Lisbon"}]},)"
                                            R"( "expected": {"city": "lisbon", "zip": null, "floor": null, "n": 2}})")};
        options.variants = {"default", "plain"};
        options.peers = {"peer=" + unsure.url()};
        options.peer_instruction_sets = {"peer=AVX2, no AVX-512"};
        options.extra_body = R"({"field_details": true})";
    }));
    const std::string svg = read_text_file(options_.out + ".svg");
    for (const std::string& text : {printed_, svg}) {
        EXPECT_THAT(text, HasSubstr("Instruction set of peer: AVX2, no AVX-512"));
        EXPECT_THAT(text, HasSubstr(R"(Added to every request: {"field_details":true})"));
    }
    EXPECT_THAT(svg, HasSubstr("null everywhere gets 50%"));
    EXPECT_THAT(printed_, HasSubstr("null everywhere gets 2/4 fields right"));
    std::erase(printed_, ' ');
    EXPECT_THAT(printed_, HasSubstr("|surefootplain|1|0|2|1.000|1/2|\n|peer|1|0|2|0.000|1/2|\n"));

    const Json report = Json::parse(read_text_file(options_.out + ".json"));
    const Json& sums = report["workloads"][0]["summary"];
    EXPECT_EQ(report["servers"][2]["instruction_set"], "AVX2, no AVX-512");
    EXPECT_EQ(sums["surefoot"]["right_fields"], 2);
    EXPECT_EQ(sums["surefoot"]["auroc"], 1);
    EXPECT_EQ(sums["surefoot plain"]["identical"], 1);
    EXPECT_EQ(sums["peer"]["identical"], 0);
}

TEST_F(Benchmarking, AFailedRequestMakesTheRunIncomplete) {
    EXPECT_FALSE(run_with([&](Options& options) {
        options.variants = {"plain"};
        options.workloads.push_back(scratch_.write("bad.jsonl", line_for("refuse")));
    }));
    EXPECT_THAT(printed_, HasSubstr("surefoot plain cannot serve this workload: HTTP 400: refused"));
    EXPECT_THAT(printed_, Not(HasSubstr("stock")));
}

TEST_F(Benchmarking, RefusesBadOptionsBeforeStartingAnything) {
    const std::string stopped = ScriptedServer(say_hello).url();
    EXPECT_ERROR(run_with([](Options& o) { o.variants = {"turbo"}; }), InvalidInput, "\"turbo\"");
    EXPECT_ERROR(run_with([](Options& o) { o.variants = {"draft"}; }), InvalidInput, "--draft");
    EXPECT_ERROR(run_with([](Options& o) { o.variants = {"plain", "plain"}; }), InvalidInput, "name each once");
    EXPECT_ERROR(run_with([&](Options& o) { o.peers = {stopped}; }), InvalidInput, "NAME=URL");
    EXPECT_ERROR(run_with([&](Options& o) { o.peers = {"gone=" + stopped}; }), Network, "start that server first");
    EXPECT_ERROR(run_with([](Options& o) { o.out += "/missing/report"; }), Io, "--out");
    EXPECT_ERROR(run_with([](Options& o) { o.extra_body = "[]"; }), InvalidInput, "--extra-body must be a JSON object");
    EXPECT_ERROR(run_with([](Options& o) { o.peer_instruction_sets = {"surefoot=AVX2"}; }), InvalidInput,
                 "name of a --peer");
    EXPECT_EQ(printed_, "");
}

}  // namespace
}  // namespace surefoot::bench
