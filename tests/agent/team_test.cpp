// Routers, pipelines, agents' own models, and the critic.
#include "agent/harness.h"

namespace surefoot::testing {
namespace {

using ::testing::AllOf;

const std::string kept = R"({"reason": "Fine.", "follows_rule": true})";
const std::string broken = R"({"reason": "Too long.", "follows_rule": false})";

std::string choice(const std::string& name) { return R"({"category": ")" + name + R"("})"; }

class Teams : public AgentTest {
protected:
    void SetUp() override {
        folder_.write("coder.md", "---\ndescription: Writes code.\nmodel: large\n---\nYou code.");
        folder_.write("poet.md", "---\ndescription: Writes verse.\n---\nYou rhyme.");
        folder_.write("counter.md", "---\nschema: {type: integer}\n---\nYou count.");
        folder_.write("brief.md", "---\nrules: [Be brief.]\nmax_revisions: 1\n---\nYou are brief.");
    }

    void lead(const std::string& front, Json options = Json::object()) {
        options["agent"] = folder_.write("lead.md", "---\n" + front + "\n---\n");
        start(options.dump());
    }

    agent::Team read(const std::string& text) const { return agent::read_team(folder_.write("a.md", text)); }
};
using Critic = Teams;

TEST_F(Teams, ARouterHandsTheTaskToItsChoiceAndRecordsThat) {
    script({choice("poet"), "A verse."});
    lead("route: [coder, poet]");
    const Json outcome = run("Rhyme.");
    EXPECT_EQ(outcome["answer"], "A verse.");
    EXPECT_EQ(outcome["steps"], 2);
    EXPECT_THAT(prompts_[0], AllOf(HasSubstr("coder: Writes code."), HasSubstr("Rhyme."), Not(HasSubstr("note"))));
    EXPECT_THAT(prompts_[1], AllOf(HasSubstr("You rhyme."), HasSubstr("user\nRhyme.<"), HasSubstr("note")));
    EXPECT_THAT(recorded("route", "choice"), ElementsAre("poet"));
    EXPECT_THAT(models_asked_, ElementsAre(""));  // the coder's was never loaded
}

TEST_F(Teams, ARouterCannotChooseAStrangerOrADeniedMember) {
    respond([](const std::string& prompt) { return contains(prompt, "Classify") ? choice("poet") : "Code."; });
    lead("route: [coder, poet]", {{"deny", "agent_poet"}});
    EXPECT_EQ(run()["answer"], "Code.");
    EXPECT_THAT(recorded("route", "probabilities"), ElementsAre(R"({"coder":1.0})"));
    EXPECT_THAT(models_asked_, ElementsAre("", "large"));

    lead("route: [poet]", {{"deny", "agent_*"}});
    EXPECT_THAT(run()["reason"].get<std::string>(), HasSubstr("no agent left"));
}

TEST_F(Teams, AHookMayOverruleTheRouter) {
    script({choice("poet"), "Code."});
    lead("route: [coder, poet]");
    answer("route", R"({"choice": "coder"})");
    run();
    EXPECT_THAT(prompts_[1], HasSubstr("You code."));
    answer("route", R"({"choice": "thief"})");
    script({choice("poet")});
    EXPECT_ERROR(run(), InvalidInput, "must be one of");
}

TEST_F(Teams, APipelinePassesEachAnswerOnWholeAndMayRepeatAStage) {
    const std::string verse = "The tide comes in, the gulls go out, and no one knows what it is all about.";
    script({verse, "42", "Last."});
    lead("pipeline: [poet, counter, poet]", {{"max_result_bytes", 64}, {"max_steps", 3}, {"max_depth", 0}});
    EXPECT_EQ(run("First.")["answer"], "Last.");
    EXPECT_THAT(prompts_[1], AllOf(HasSubstr(verse), Not(HasSubstr("First."))));
    EXPECT_THAT(prompts_[2], HasSubstr("user\n42<"));
}

TEST_F(Teams, AStageThatStopsEndsThePipelineWhichGoesOnFromThere) {
    script({"Verse.", "7"});
    lead("pipeline: [poet, counter]", {{"max_steps", 1}});
    EXPECT_EQ(run()["outcome"], "step_limit");
    start(R"({"resume": "last"})");
    EXPECT_EQ(run(std::nullopt)["answer"], "7");
    EXPECT_EQ(prompts_.size(), 2);
}

TEST_F(Teams, AVetoedStageFailsTheRunAndIsTriedAgainByTheNext) {
    script({"Verse."});
    lead("pipeline: [poet]");
    answer("before_tool", R"({"veto": "Not now."})");
    EXPECT_THAT(run()["reason"].get<std::string>(), HasSubstr("Not now."));
    answers_.clear();
    EXPECT_EQ(run(std::nullopt)["answer"], "Verse.");
}

TEST_F(Teams, APipelineThatHoldsItselfEnds) {
    script({"Never."});
    lead("pipeline: [lead]");
    EXPECT_EQ(run()["outcome"], "failed");
    EXPECT_THAT(prompts_, IsEmpty());
}

TEST_F(Teams, AnAdapterIsNotPassedToAnotherModel) {
    folder_.write("lead.md", "---\nagents: [coder, poet]\n---\n");
    const agent::Agent team(agent::read_options(
        {{"agent", (folder_.path() / "lead.md").string()}, {"store", false}, {"sampling", {{"adapter", "sql"}}}}));
    EXPECT_EQ(team.team().delegates.at("poet").sampling["adapter"], "sql");
    EXPECT_FALSE(team.team().delegates.at("coder").sampling.contains("adapter"));
    EXPECT_EQ(read("---\nadapter: ./lora\n---\n").lead.sampling["adapter"], (folder_.path() / "lora").string());
}

TEST_F(Teams, AFileThatAsksForTheImpossibleIsRefusedByName) {
    EXPECT_ERROR(read("---\nroute: [poet]\npipeline: [poet]\n---\n"), InvalidInput, "pipeline cannot go with route");
    EXPECT_ERROR(read("---\nroute:\n---\n"), InvalidInput, "route names no agent");
    EXPECT_ERROR(read("---\nroute: [poet]\nrules: [Rhyme.]\n---\n"), InvalidInput, "rules cannot apply");
    EXPECT_ERROR(read("---\npipeline: [poet]\n---\nBe nice."), InvalidInput, "asks no model");
    EXPECT_ERROR(read("---\ncritic: large\n---\n"), InvalidInput, "critic needs rules");
    EXPECT_ERROR(start(R"({"max_revisions": 1})"), InvalidInput, "max_revisions needs rules");
    EXPECT_ERROR(lead("route: [poet]", {{"schema", {{"type", "string"}}}}), InvalidInput, "schema cannot apply");
}

TEST_F(Critic, AnAnswerIsRevisedUntilItKeepsEveryRule) {
    script({"Long.", kept, broken, "Short.", kept, kept});
    start(R"({"rules": ["Be kind.", "Be brief."], "system": "A secret."})");
    const Json outcome = run("Greet.");
    EXPECT_EQ(outcome["answer"], "Short.");
    EXPECT_EQ(outcome["review"], json(R"({"passed": true, "revisions": 1, "faults": []})"));
    EXPECT_THAT(prompts_[1],
                AllOf(HasSubstr("Greet."), HasSubstr("Long."), HasSubstr("Be kind."), Not(HasSubstr("secret"))));
    EXPECT_THAT(prompts_[3], AllOf(HasSubstr("Be brief. (Too long.)"), Not(HasSubstr("Be kind."))));
}

TEST_F(Critic, RevisionsAreBoundedAndTheOutcomeSaysThatItFailed) {
    script({"One.", broken, "Two.", broken, "Three.", kept});
    lead("rules: Be brief.\nmax_revisions: 1\ncritic: judge");
    const Json outcome = run();
    EXPECT_EQ(outcome["answer"], "Two.");
    EXPECT_EQ(outcome["review"],
              json(R"({"passed": false, "revisions": 1, "faults": [{"rule": "Be brief.", "reason": "Too long."}]})"));
    EXPECT_THAT(models_asked_, ElementsAre("", "judge", "", "judge"));
    EXPECT_EQ(run("Again.")["review"]["revisions"], 0);
}

TEST_F(Critic, AVerdictThatIsCutShortPassesNothing) {
    script({"One.", kept});
    start(R"({"rules": ["Be brief."], "max_total_tokens": 10})");
    const Json outcome = run();
    EXPECT_EQ(outcome["outcome"], "token_limit");
    EXPECT_FALSE(outcome.contains("review"));
}

TEST_F(Critic, NoLaterStageGetsAnAnswerThatFailed) {
    script({"One.", broken, "Two.", broken});
    lead("pipeline: [brief, poet]");
    EXPECT_THAT(run()["reason"].get<std::string>(), HasSubstr("Be brief."));
    EXPECT_EQ(prompts_.size(), 4);

    script({choice("brief"), "One.", broken, "Two.", broken});
    lead("route: [brief, poet]");
    EXPECT_EQ(run()["review"]["passed"], false);
}

// Between two events nothing is recorded but one whole group of entries, so this is a kill at every stage.
TEST_F(Teams, ARunThatDiesAtAnyEventResumesToTheSameAnswerAndRepeatsNoCall) {
    folder_.write("chain.md", "---\npipeline: [brief, counter]\n---\n");
    const auto reply_to = [](const std::string& prompt) -> std::string {
        if (contains(prompt, "Classify")) return choice("chain");
        if (contains(prompt, "You count.")) return contains(prompt, "Short.") ? "6" : "0";
        if (contains(prompt, "<answer>")) return contains(prompt, "Short.") ? kept : broken;
        return contains(prompt, "breaks") ? "Short." : contains(prompt, "noted a") ? "Long." : note("a");
    };
    std::size_t deaths = 0;
    for (bool died = true; died; ++deaths) {
        respond(reply_to);
        noted_.clear();
        lead("route: [poet, chain]");
        std::size_t events = 0;
        agent_->set_hook([&](const Json& event) {
            // The call has run by then, and rightly is not repeated unasked.
            const bool counts =
                event["event"] != "text" && !(event["event"] == "after_tool" && event["name"] == "note");
            return counts && events++ == deaths ? throw std::runtime_error("killed") : Json();
        });
        died = false;
        try {
            run();
        } catch (const std::runtime_error&) {
            died = true;
        }
        start(R"({"resume": "last"})");
        const Json outcome = run(std::nullopt);
        EXPECT_EQ(outcome["answer"], "6") << deaths;
        EXPECT_EQ(outcome["review"]["revisions"], 1) << deaths;
        EXPECT_THAT(noted_, ElementsAre("a")) << deaths;
        EXPECT_THAT(recorded("route", "choice"), ElementsAre("chain")) << deaths;
    }
    EXPECT_GT(deaths, 20);
}

}  // namespace
}  // namespace surefoot::testing
