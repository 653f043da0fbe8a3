// One agent's work on one conversation: generate, call tools, read the results, go on. Whatever happens is recorded
// before the next thing does, and the next thing is decided from the record alone.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/budget.h"
#include "agent/generator.h"
#include "agent/options.h"
#include "agent/permissions.h"
#include "agent/store.h"

namespace surefoot::agent {

// Gets each event, and returns null or what it vetoes or amends. docs/agent.md lists both.
using Hook = std::function<Json(const Json& event)>;

// Carries what a hook threw past every handler of a tool's or a delegate's errors.
struct HookFailure {
    std::exception_ptr cause;
};

// What an agent and its delegates share for one task.
struct Run {
    const Models& models;
    const Options& options;
    const Team& team;
    const Toolbox& toolbox;
    const Store& store;
    Permissions& permissions;
    const Hook& hook;
    Budget& budget;
    std::set<std::string> unconfirmed;  // see unconfirmed_calls()
    std::optional<Sandbox> sandbox;     // of the first agent's conversation
    std::set<std::string> unasked;      // see Outcome
};

// Where in a team an agent works.
struct Position {
    std::size_t depth = 0;        // the agents above it
    std::size_t delegations = 0;  // those of them that are neither routers nor pipelines
    bool sandboxed = false;
};

class Loop {
public:
    // The agent gets those of the `given` tools that its profile names.
    Loop(Run& run, const Profile& profile, const Offers& given, Position position);

    const Offers& tools() const { return tools_; }
    // Those that the model is shown.
    const Offers& offers() const { return offers_; }
    const std::string& model_name() const { return generator_.model_name(); }
    bool is_sandboxed(const Offer& offer) const { return position_.sandboxed && offer.tool.resolve; }
    // Throws ContextOverflow for a task that cannot be worked on.
    void check(const std::string& task) const;

    // Adds `task`, if any, and goes on until there is an answer or the budget ends. Throws only HookFailure.
    Outcome work(Conversation& conversation, const std::optional<std::string>& task);

private:
    // These return an outcome where the work ends.
    Outcome advance(const std::optional<std::string>& task);
    std::optional<Outcome> step();
    std::optional<Outcome> generate(Generation& generation);
    void accept(Generation generation);
    bool compact(bool utmost);
    Outcome close(Outcome outcome);

    // In critic.cpp.
    bool awaits_review() const;
    std::optional<Outcome> review();
    std::string evidence() const;

    // In members.cpp: the step of a router or a pipeline.
    std::optional<Outcome> conduct();
    std::optional<Outcome> route(const std::string& task);
    void hand_over(const std::string& member, const std::string& task, std::vector<Entry> entries);
    std::vector<Call> finished_stages() const;
    Result result_of(const Outcome& delegated) const;

    // In calls.cpp.
    std::optional<Outcome> settle(const Call& call);
    std::optional<Outcome> execute(const Call& call, const Tool& tool, const Json& arguments);
    std::optional<Outcome> delegate(const Call& call, const Offer& offer, const Json& arguments);
    std::optional<std::string> ask_permission(const Call& call, const Offer& offer, const Tool& tool,
                                              const Json& arguments);
    Tool tool_for(const Offer& offer) const;
    void abandon(const Call& call);
    void conclude(const Call& call, const Json& arguments, Status status, Result result);

    // Sends an event, and lets `read` take what it understands of the answer. Anything else in the answer is refused.
    void emit(const char* event, const Json& fields, const std::function<void(Fields&)>& read = {}) const;
    const Transcript& transcript() const { return conversation_->transcript(); }
    std::optional<Call> open_call() const;

    Run& run_;
    const Profile& profile_;
    Position position_;
    Offers tools_;
    Offers offers_;
    Generator generator_;
    Conversation* conversation_ = nullptr;
    std::size_t first_turn_ = 0;          // of this run
    std::optional<std::string> setback_;  // why a member gave nothing to go on with, in this run
};

}  // namespace surefoot::agent
