// What is kept in files: conversations, and named agents.
#include <thread>

#include "agent/harness.h"
#include "base/text_file.h"

namespace surefoot::testing {
namespace {

using Resuming = AgentTest;
using Storing = AgentTest;
using NamedAgents = AgentTest;

constexpr const char* resume = R"({"resume": "last"})";

std::vector<agent::Entry> task(const std::string& text) {
    return {agent::message_entry({agent::Turn::Kind::Task, text})};
}

class Interrupted : public AgentTest {
protected:
    // Leaves the call of note "a" started and without a result, as a crash inside the tool does.
    void interrupt(const Texts& replies, const std::string& options = "{}") {
        script(replies);
        start(options);
        result_ = [this](const std::string& /*text*/) {
            cancelled_ = true;
            return agent::Result{"", true};
        };
        ASSERT_EQ(run()["outcome"], "cancelled");
        ASSERT_THAT(noted_, ElementsAre("a"));
        result_ = {};
    }
};

TEST_F(Interrupted, ACallThatMayHaveRunIsNotRepeatedAndTheOthersRun) {
    interrupt({note("a") + "\n" + note("b")});
    script({note("a"), "Finished.", note("a"), "Again."});
    start(resume);
    EXPECT_EQ(run(std::nullopt)["answer"], "Finished.");
    EXPECT_THAT(noted_, ElementsAre("a", "b"));
    EXPECT_THAT(recorded("result", "status"), ElementsAre("unknown", "ran", "denied"));
    EXPECT_THAT(prompts_[0], HasSubstr("may or may not have run"));
    run("Do it once more.");
    EXPECT_THAT(noted_, ElementsAre("a", "b", "a"));
}

TEST_F(Interrupted, TheUserMayLetItRunAgain) {
    interrupt({note("a") + "\n" + note("b")});
    script({note("a"), "Finished."});
    start(R"({"resume": "last", "ask": true})");
    answers_["permission"] = [](const Json& event) {
        return Json{{"decision", event["may_have_run"] ? "once" : "no"}};
    };
    run("Another task.");
    EXPECT_THAT(recorded("result", "status"), ElementsAre("unknown", "skipped", "ran"));
    EXPECT_THAT(recorded("permission", "by"), ElementsAre("host", "once"));
}

TEST_F(Interrupted, ADelegationGoesOnInsideTheDelegate) {
    folder_.write("helper.md", "---\n---\nYou help.");
    const std::string lead = folder_.write("lead.md", "---\nagents: helper\n---\nYou lead.");
    interrupt({call("agent_helper", R"({"task": "Note it."})"), note("a")}, R"({"agent": ")" + lead + "\"}");
    std::filesystem::remove(folder_.path() / "helper.md");
    script({"Helped.", note("a"), "Finished."});
    start(resume);
    EXPECT_EQ(run(std::nullopt)["answer"], "Finished.");
    EXPECT_THAT(prompts_[0], ::testing::AllOf(HasSubstr("You help."), HasSubstr("may or may not")));
    EXPECT_EQ(exported()["delegated"].size(), 1);
    EXPECT_THAT(noted_, ElementsAre("a"));
}

TEST_F(Resuming, SettingsComeBackAndPermissionsDoNot) {
    folder_.write("a", "the text");
    script({"Hello."});
    start(R"({"system": "Be brief.", "builtin_tools": ["read_file"], "allow": ["*"]})", false);
    run();
    for (const bool allowed : {false, true}) {
        script({call("read_file", R"({"path": "a"})"), "Finished."});
        start(allowed ? R"({"resume": "last", "allow": "read_file"})" : resume, false);
        run("Read it.");
        EXPECT_THAT(prompts_[0], ::testing::AllOf(HasSubstr("Be brief."), HasSubstr("Hello.")));
        EXPECT_EQ(contains(prompts_[1], "the text"), allowed);
    }
}

TEST_F(Resuming, ADenialStays) {
    script({"Hello."});
    start(R"({"deny": "note"})");
    run();
    script({note("a"), "Finished."});
    start(R"({"resume": "last", "allow": "*"})");
    run();
    EXPECT_THAT(recorded("permission", "by"), ElementsAre("deny"));
}

TEST_F(Interrupted, WithoutItsToolAnOpenCallWaitsAndNoCallBecomesTheAnswer) {
    interrupt({note("a") + "\n" + note("b")});
    const Json before = exported();
    script({note("c")});
    start(resume, false);
    EXPECT_ERROR(run(std::nullopt), NotFound, "a call of note");
    EXPECT_EQ(exported(), before);
    EXPECT_THAT(run("Go on.")["answer"].get<std::string>(), Not(HasSubstr("tool_call")));
}

TEST_F(Resuming, AFinishedConversationGivesItsAnswerAndStaysAsItIs) {
    script({"Hello."});
    run();
    const Json before = exported();
    start(resume, false);
    EXPECT_EQ(run(std::nullopt)["answer"], "Hello.");
    EXPECT_EQ(exported(), before);
}

// A crash can only leave a prefix of the entries.
TEST_F(Resuming, EveryPrefixOfARecordEndsWithAnAnswerAndRepeatsNoCall) {
    script({note("a") + "\n" + note("b"), "Finished."});
    run();
    const Json whole = exported();
    std::vector<agent::Entry> prefix;
    Texts unstarted{"a", "b"};
    for (const Json& entry : whole["entries"]) {
        prefix.push_back({entry["kind"], entry});
        if (entry["kind"] == "call") unstarted.erase(unstarted.begin());
        if (prefix.size() < 3) continue;
        agent::Store(store_file()).create({}, prefix);
        script({"Finished."});
        noted_.clear();
        start(resume);
        EXPECT_EQ(run(std::nullopt)["answer"], "Finished.");
        EXPECT_EQ(noted_, unstarted) << prefix.size();
    }
}

TEST_F(Storing, Format1KeepsOpening) {
    {
        const agent::Database database(store_file());
        LineReader statements(SUREFOOT_SOURCE_DIR "/tests/agent/format_1.sql");
        while (const auto statement = statements.next()) database.query(statement->c_str());
    }
    script({"Finished."});
    start(R"({"resume": "0123"})");
    EXPECT_EQ(run(std::nullopt)["answer"], "Finished.");
    EXPECT_THAT(prompts_[0], ::testing::AllOf(HasSubstr("You keep notes."), HasSubstr("Note three things."),
                                              HasSubstr("One is noted."), Not(HasSubstr("noted one")),
                                              HasSubstr("[removed"), HasSubstr("may or may not")));
    EXPECT_EQ(exported()["delegated"][0]["entries"][0]["content"], "Help.");
}

TEST_F(Storing, AConversationHasOneWriterAtATime) {
    const agent::Store store(store_file());
    std::optional<agent::Conversation> held = store.create({}, task("Work."));
    const agent::Store other(store_file());
    const std::string id = held->id();
    EXPECT_EQ(other.list().at(0).state, "running");
    EXPECT_ERROR(other.open(id), Busy, "in use");
    EXPECT_ERROR(other.remove(id), Busy, "in use");
    held.reset();
    EXPECT_EQ(other.list().at(0).state, "interrupted");
    EXPECT_EQ(other.open(id).transcript().turns().at(0).content, "Work.");
}

TEST_F(Storing, ManyWritersMayCreateAndShareAStore) {
    {
        std::vector<std::jthread> writers;
        for (int i = 0; i < 6; ++i) {
            writers.emplace_back([this] {
                const agent::Store store(store_file());
                agent::Conversation conversation = store.create({}, task("0"));
                for (int j = 0; j < 5; ++j) conversation.record(task("more"));
            });
        }
    }
    const agent::Store store(store_file());
    ASSERT_EQ(store.list().size(), 6);
    for (const agent::Listing& each : store.list()) EXPECT_EQ(store.read(each.id).turns().size(), 6);
}

TEST_F(Storing, DeletingTakesDelegatesAlongAndLeavesNoText) {
    const agent::Store store(store_file());
    const std::string id = store.create({}, task("a secret")).id();
    const std::string child = store.create({.parent = id, .parent_call = "call"}, task("a secret too")).id();
    EXPECT_ERROR(store.remove(child), InvalidInput, "is part of " + id);
    store.remove(id);
    EXPECT_ERROR(store.find(child), NotFound, "no conversation");
    for (const auto& file : std::filesystem::directory_iterator(folder_.path())) {
        std::ifstream bytes(file.path(), std::ios::binary);
        EXPECT_THAT(std::string(std::istreambuf_iterator<char>(bytes), {}), Not(HasSubstr("secret")));
        EXPECT_EQ(file.status().permissions() & std::filesystem::perms::others_all, std::filesystem::perms::none);
    }
}

TEST_F(Storing, OtherFilesAreRefusedAndLeftAlone) {
    const std::string text = folder_.write("notes.txt", std::string(200, 'x'));
    EXPECT_ERROR(agent::Store(text), Io, "not a database");
    EXPECT_EQ(read_text_file(text), std::string(200, 'x'));
    const std::string foreign = folder_.path() / "foreign.db";
    agent::Database(foreign).query("CREATE TABLE mine (x)");
    EXPECT_ERROR(agent::Store(foreign), InvalidInput, "no conversation store");
    agent::Store(store_file()).create({}, task("Work."));
    agent::Database(store_file()).query("UPDATE entries SET data = '{'");
    EXPECT_ERROR(start(resume), InvalidInput, "is damaged");
    EXPECT_THAT(recorded("damaged", "text"), ElementsAre("{"));
    agent::Database(store_file()).query("PRAGMA user_version = 2");
    EXPECT_ERROR(agent::Store(store_file()), Unsupported, "upgrade");
}

TEST_F(NamedAgents, AFileGivesThePromptToolsSamplingAndSchema) {
    folder_.write("count.json", R"({"const": 7})");
    const std::string file = folder_.write(
        "counter.md",
        "\xEF\xBB\xBF\r\n--- \r\ntools: read_file, list_*\r\nmax_tokens: 9\r\nschema: count.json\r\n---\r\nCount.\r\n");
    script({"1"});
    start(R"({"allow": "*", "agent": ")" + file + "\"}");
    EXPECT_EQ(run()["answer"], "7");
    EXPECT_THAT(prompts_[0], HasSubstr("system\nCount.\n"));
    EXPECT_EQ(events_[0]["tools"], json(R"(["read_file"])"));
    EXPECT_EQ(events_[0]["agent"], "counter");

    script({std::string(20, '1')});
    start(R"({"schema": {"type": "integer"}, "agent": ")" + file + "\"}");
    EXPECT_EQ(run()["usage"]["completion_tokens"], 9);
}

TEST_F(NamedAgents, AMistakeNamesItsFileAndCause) {
    const auto read = [this](const std::string& text) { return agent::read_team(folder_.write("a.md", text)); };
    EXPECT_ERROR(read("---\ntool: [x]\n---\n"), Unsupported, "a.md: tool");
    EXPECT_ERROR(read("tools: [x]\n---\nHello"), InvalidInput, "line 1 must be ---");
    EXPECT_ERROR(read("---\ntools: [x]\nHello"), InvalidInput, "no closing");
    EXPECT_ERROR(read("\n---\nname: a\ntools: ]\n---\n"), InvalidInput, "line 4");
    EXPECT_ERROR(read("---\nagents: [nobody]\n---\n"), NotFound, "no agent \"nobody\"");
    EXPECT_ERROR(read("---\nversion: 2\n---\n"), Unsupported, "version");
    EXPECT_ERROR(read("---\nschema: {type: text}\n---\n"), InvalidConstraint, "a.md: schema");
    EXPECT_THAT(read("---\ntools:\n---\n").lead.tools, ::testing::Optional(IsEmpty()));
}

TEST_F(NamedAgents, ADelegateHasItsOwnContextAndNoMoreToolsOrLeave) {
    folder_.write("helper.md", "---\ndescription: Helps.\ntools: [write_file, shell, note]\n---\nYou help.");
    const std::string lead = folder_.write("lead.md", "---\nagents: [helper]\ntools: [write_file]\n---\nYou lead.");
    script({call("agent_helper", R"({"task": "Write."})"), call("write_file", R"({"path": "a", "content": "x"})"),
            "Helped.", "Finished."});
    start(R"({"agent": ")" + lead + "\"}");
    const Json outcome = run("The secret task.");
    EXPECT_EQ(outcome["answer"], "Finished.");
    EXPECT_EQ(outcome["steps"], 4);
    EXPECT_THAT(prompts_[0], HasSubstr("Helps."));
    EXPECT_THAT(prompts_[1], ::testing::AllOf(HasSubstr("user\nWrite."), Not(HasSubstr("secret")),
                                              Not(HasSubstr("shell")), Not(HasSubstr("\"note\""))));
    EXPECT_FALSE(std::filesystem::exists(folder_.path() / "a"));
    EXPECT_THAT(prompts_[3], ::testing::AllOf(HasSubstr("```\nHelped."), Not(HasSubstr("not allowed"))));
    EXPECT_EQ(agent::Store(store_file()).list().size(), 1);
}

TEST_F(NamedAgents, DelegationEndsAtItsDepthAndSharesTheBudget) {
    const std::string file = folder_.write("echo.md", "---\nagents: [echo]\n---\n");
    const Texts replies{call("agent_echo", R"({"task": "1"})"), call("agent_echo", R"({"task": "2"})"), "Bottom."};
    script(replies);
    start(R"({"max_depth": 2, "agent": ")" + file + "\"}");
    EXPECT_EQ(run()["answer"], "Bottom.");
    EXPECT_THAT(prompts_[1], HasSubstr("agent_echo"));
    EXPECT_THAT(prompts_[2], Not(HasSubstr("agent_echo")));

    script(replies);
    start(R"({"max_steps": 2, "agent": ")" + file + "\"}");
    EXPECT_EQ(run()["outcome"], "step_limit");
    EXPECT_EQ(prompts_.size(), 2);
}

}  // namespace
}  // namespace surefoot::testing
