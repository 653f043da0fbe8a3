// An agent with the caller's functions as tools. The model is random, so a constraint makes it call the one tool.
#include <stdexcept>

#include "capi/harness.h"

namespace surefoot::testing {
namespace {

const std::string definition = R"({"name": "look", "description": "Looks",
    "parameters": {"type": "object", "properties": {"at": {"const": "sky"}}, "required": ["at"]}})";

class Agents : public WithModels {
protected:
    Agent agent_with(Agent::Tool tool) {
        Agent agent(engine, R"({"store": false, "require_tool": true, "max_steps": 1,
                                "sampling": {"logit_bias": {"4": 100}}})");
        agent.add_tool(definition, std::move(tool));
        agent.set_hook([this](const std::string& event) {
            if (mentions(event, R"("event":"after_tool")")) result = event;
            return "";
        });
        return agent;
    }

    Engine engine = load(write());
    std::string result;
};

TEST_F(Agents, ALambdaIsAToolAndAHookCanAmend) {
    Agent agent = agent_with([](const std::string& arguments) { return "saw " + arguments; });
    EXPECT_TRUE(mentions(agent.run("Look up"), R"("outcome":"step_limit")"));
    EXPECT_TRUE(mentions(result, R"("result":"saw {\"at\":\"sky\"}","is_error":false)")) << result;

    bool called = false;
    agent = agent_with([&](const std::string& /*arguments*/) { return std::to_string(called = true); });
    agent.set_hook([](const std::string& event) { return mentions(event, "before_tool") ? R"({"veto": "no"})" : ""; });
    agent.run("Look up");
    EXPECT_FALSE(called);
    agent.set_hook({});
    agent.run("Look again");
    EXPECT_TRUE(called);
}

TEST_F(Agents, AToolErrorGoesToTheModel) {
    agent_with([](const std::string& /*arguments*/) -> std::string { throw ToolError("cloudy"); }).run("Look up");
    EXPECT_TRUE(mentions(result, R"(cloudy","is_error":true)")) << result;
}

TEST_F(Agents, AnyOtherExceptionReachesTheCaller) {
    Agent agent = agent_with([](const std::string& /*arguments*/) -> std::string { throw std::range_error("mine"); });
    EXPECT_THROW(agent.run("Look up"), std::range_error);
    // The call was cut off, so it is not made again.
    EXPECT_TRUE(mentions(agent.run("Look again"), R"("outcome":"step_limit")"));
    agent.set_hook([](const std::string& /*event*/) -> std::string { throw std::length_error("mine"); });
    EXPECT_THROW(agent.run("Look once more"), std::length_error);
}

TEST_F(Agents, AToolMayUseAnyHandleButItsAgent) {
    std::optional<Agent> agent;
    std::string inside;
    agent = agent_with([&](const std::string& /*arguments*/) {
        inside = failure_of([&] { agent->run("Again"); });
        std::string response = engine.completion(completion_of(1)).response();
        agent.reset();
        return response;
    });
    agent->run("Look up");
    EXPECT_TRUE(inside.starts_with("wrong_order")) << inside;
    EXPECT_FALSE(agent.has_value());
}

TEST_F(Agents, BadCallsAreRefused) {
    Agent agent = agent_with([](const std::string& arguments) { return arguments; });
    EXPECT_FAILURE(agent.run(), "wrong_order", "no task");
    EXPECT_FAILURE(agent.add_tool(definition, {}), "invalid_argument", "empty");
    std::string inside;
    engine.completion(completion_of(1), [&](auto, auto) { inside = failure_of([&] { agent.run("Look"); }); })
        .response();
    EXPECT_TRUE(inside.starts_with("wrong_order: running an agent")) << inside;

    const surefoot_agent_callback callback = [](void*, const char*, surefoot_answer*) { return 0; };
    surefoot_agent* made = nullptr;
    char* outcome = nullptr;
    EXPECT_NULL_REFUSED(surefoot_agent_new(nullptr, nullptr, &made), "engine");
    EXPECT_NULL_REFUSED(surefoot_agent_new(engine.handle(), nullptr, nullptr), "agent");
    EXPECT_NULL_REFUSED(surefoot_agent_add_tool(nullptr, "{}", callback, nullptr), "agent");
    EXPECT_NULL_REFUSED(surefoot_agent_add_tool(agent.handle(), nullptr, callback, nullptr), "definition_json");
    EXPECT_NULL_REFUSED(surefoot_agent_add_tool(agent.handle(), "{}", nullptr, nullptr), "callback");
    EXPECT_NULL_REFUSED(surefoot_agent_set_hook(nullptr, callback, nullptr), "agent");
    EXPECT_NULL_REFUSED(surefoot_agent_run(nullptr, "Look", &outcome), "agent");
    EXPECT_NULL_REFUSED(surefoot_agent_run(agent.handle(), "Look", nullptr), "outcome_json");
    EXPECT_NULL_REFUSED(surefoot_answer_set(nullptr, "text"), "answer");
    surefoot_agent_cancel(nullptr);
    surefoot_agent_free(nullptr);
}

}  // namespace
}  // namespace surefoot::testing
