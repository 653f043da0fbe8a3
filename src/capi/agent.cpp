// The C interface's agents.
#include "agent/agent.h"

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/text.h"
#include "capi/call.h"
#include "capi/engine.h"
#include "capi/handle.h"

using namespace surefoot;
using namespace surefoot::capi;

struct surefoot_answer {
    std::optional<std::string> text;
};

struct surefoot_agent final : Handle {
    surefoot_agent(const Loaded& engine, agent::Options options) : agent(std::move(options)) {
        const auto options_of = [&](const std::string& name) {
            ServiceOptions named = engine.for_teammates;
            named.name = name;
            return named;
        };
        models = agent::open_models({agent.team()}, {engine.service, options_of});
    }

    agent::Models models;
    agent::Agent agent;
    std::atomic<bool> cancelled = false;
};

namespace {

agent::Tool tool_of(const Json& definition, surefoot_agent_callback callback, void* user) {
    Fields fields(definition, "definition_json");
    const Json* parameters = fields.find("parameters");
    const auto run = [callback, user](const Json& arguments, const agent::Cancelled& /*cancelled*/) {
        surefoot_answer answer;
        const bool failed = callback(user, dump_compact(arguments).c_str(), &answer) != 0;
        return agent::Result{answer.text.value_or(failed ? "the tool failed" : ""), failed};
    };
    agent::Tool tool{fields.required_text("name"), fields.text("description").value_or(""),
                     parameters != nullptr ? *parameters : Json(), run};
    fields.refuse_others();
    return tool;
}

agent::Hook hook_of(surefoot_agent_callback callback, void* user) {
    if (callback == nullptr) return {};
    return [callback, user](const Json& event) {
        surefoot_answer answer;
        const bool failed = callback(user, dump_compact(event).c_str(), &answer) != 0;
        const std::string text = answer.text.value_or("");
        if (failed) throw Failure(SUREFOOT_CALLBACK_FAILED, "the hook failed" + (text.empty() ? "" : ": " + text));
        return trim(text).empty() ? Json() : parse_json(text, "the hook's answer");
    };
}

}  // namespace

surefoot_status surefoot_answer_set(surefoot_answer* answer, const char* text) {
    return guarded([&] {
        std::optional<std::string>& place = required(answer, "answer").text;
        if (place) throw Failure(SUREFOOT_WRONG_ORDER, "this callback has already answered");
        // A result may be any bytes, of any length; the loop repairs and caps it.
        place = &required(text, "text");
    });
}

surefoot_status surefoot_agent_new(surefoot_engine* engine, const char* options_json, surefoot_agent** agent) {
    return guarded(
        [&] {
            surefoot_agent*& made = required(agent, "agent");
            const std::shared_ptr<const Loaded> loaded = loaded_by(engine);
            agent::Options options = agent::read_options(optional_json(options_json, "options_json"));
            options.wording = option_wording();
            made = new surefoot_agent(*loaded, std::move(options));
        },
        agent);
}

surefoot_status surefoot_agent_add_tool(surefoot_agent* agent, const char* definition_json,
                                        surefoot_agent_callback callback, void* user) {
    return guarded([&] {
        const Use use(agent, "agent");
        if (callback == nullptr) refuse_null("callback");
        use->agent.add_tool(tool_of(required_json(definition_json, "definition_json"), callback, user));
    });
}

surefoot_status surefoot_agent_set_hook(surefoot_agent* agent, surefoot_agent_callback callback, void* user) {
    return guarded([&] { Use(agent, "agent")->agent.set_hook(hook_of(callback, user)); });
}

surefoot_status surefoot_agent_run(surefoot_agent* agent, const char* task, char** outcome_json) {
    return guarded(
        [&] {
            char*& outcome = required(outcome_json, "outcome_json");
            require_may_wait("running an agent");
            const Use use(agent, "agent");
            use->cancelled = false;
            if (task == nullptr && !use->agent.has_conversation())
                throw Failure(SUREFOOT_WRONG_ORDER, "the agent has had no task, so there is nothing to go on with");
            const auto text = task != nullptr ? std::optional<std::string>(required_text(task, "task")) : std::nullopt;
            const auto cancelled = [agent] { return agent->cancelled.load(); };
            outcome = hand_out(dump_compact(json_of(use->agent.run(use->models, text, cancelled))));
        },
        outcome_json);
}

surefoot_status surefoot_agent_accept_changes(surefoot_agent* agent, char** conflicts_json) {
    return guarded(
        [&] {
            char*& conflicts = required(conflicts_json, "conflicts_json");
            const Use use(agent, "agent");
            conflicts = hand_out(dump_compact(json_of(use->agent.sandbox().accept())));
        },
        conflicts_json);
}

surefoot_status surefoot_agent_discard_changes(surefoot_agent* agent) {
    return guarded([&] { Use(agent, "agent")->agent.sandbox().discard(); });
}

void surefoot_agent_cancel(surefoot_agent* agent) {
    if (agent != nullptr) agent->cancelled = true;
}

void surefoot_agent_free(surefoot_agent* agent) {
    // A callback may free the agent that is running it.
    surefoot_agent_cancel(agent);
    Handle::release(agent);
}
