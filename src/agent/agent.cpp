#include "agent/agent.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "agent/builtin_tools.h"
#include "agent/repeats.h"
#include "base/log.h"
#include "base/text.h"
#include "base/utf8.h"

namespace surefoot::agent {
namespace {

using Names = std::vector<std::string>;

bool holds(const Names& names, const std::string& name) { return std::ranges::count(names, name) > 0; }

// An adapter is made for one model.
Json sampling_for(const Profile& profile, Json sampling) {
    if (!profile.model.empty()) sampling.erase("adapter");
    return sampling;
}

// The options override the lead's file, and a delegate's file overrides the options.
Team team_of(const Options& options) {
    Team team = options.team.value_or(Team{});
    Profile& lead = team.lead;
    const bool takes_default = lead.prompt.empty() && lead.kind != Profile::Kind::Pipeline;
    if (options.system && (takes_default || !options.defaults.contains("system")))
        lead.prompt = to_valid_utf8(*options.system);
    if (!options.schema.is_null()) lead.schema = options.schema;
    const Json sampling = sampling_for(lead, options.sampling);
    for (const auto& field : sampling.items()) {
        if (!lead.sampling.contains(field.key()) || !options.defaults.contains(field.key()))
            lead.sampling[field.key()] = field.value();
    }
    for (const std::string& rule : options.rules) {
        if (!holds(lead.rules, to_valid_utf8(rule))) lead.rules.push_back(to_valid_utf8(rule));
    }
    lead.revisions = options.revisions.value_or(lead.revisions);
    lead.sandbox = lead.sandbox || options.sandbox;
    require_coherent(lead);
    if (options.revisions && !options.defaults.contains("max_revisions") && !team.has_critic())
        throw Error::at("max_revisions", "needs rules");
    for (auto& [name, delegate] : team.delegates) {
        Json own = std::exchange(delegate.sampling, sampling_for(delegate, options.sampling));
        delegate.sampling.update(own);
        if (lead.has_members()) delegate.revisions = options.revisions.value_or(delegate.revisions);
    }
    return team;
}

// In the lead's file and, since a router or a pipeline calls nothing itself, in those of its members.
Names tools_named_in(const Team& team) {
    Names names;
    std::vector<const Profile*> leading{&team.lead};
    for (std::size_t i = 0; i < leading.size(); ++i) {
        for (const std::string& name : leading[i]->tools.value_or(Names{})) names.push_back(name);
        for (const std::string& member : leading[i]->has_members() ? leading[i]->delegates : Names{}) {
            const Profile* profile = &team.delegates.at(member);
            if (std::ranges::count(leading, profile) == 0) leading.push_back(profile);
        }
    }
    return names;
}

template <class Matches>
void warn_unless_used(const std::string& pattern, const Offers& offers, Matches matches, const std::string& whose) {
    if (std::ranges::any_of(offers, matches)) return;
    Names names;
    for (const Offer* offer : offers) names.push_back(offer->name);
    log(LogLevel::Warning,
        fmt::format("\"{}\" {} matches none of the tools {}{}", pattern, whose, clip(dump_spaced(names), 500),
                    holds(builtin_tool_names(), pattern) ? "; a built-in tool has to be switched on too" : ""));
}

void warn_of_unused_tools(const Profile& profile, const Offers& offers, const std::string& whose) {
    for (const std::string& pattern : profile.tools.value_or(Names{}))
        warn_unless_used(pattern, offers, [&](const Offer* offer) { return offer->is_covered_by(pattern); }, whose);
}

// A model of its own is loaded only when the agent is needed.
void require_usable(const Profile& delegate, const Models& models, Budget& budget) {
    ChatRequest trial;
    apply_sampling(delegate.sampling, trial);
    if (delegate.model.empty()) Generator(models, budget, delegate, {});
}

void require_tools_of_open_calls(const Transcript& transcript, const Offers& tools) {
    for (const Call& call : transcript.turns().back().calls) {
        if (call.status || call.started || std::ranges::count(tools, call.name, &Offer::name) > 0) continue;
        throw Error(ErrorCode::NotFound, fmt::format("the conversation goes on with a call of {}, which is not among "
                                                     "the tools; give its server again, or give a new task",
                                                     call.name));
    }
}

}  // namespace

Agent::Agent(Options options) : options_(std::move(options)), store_(options_.store) {
    if (options_.resume) restore();
    permissions_ = {options_.allow, options_.deny};
    team_ = team_of(options_);
    options_.workspace = std::filesystem::absolute(options_.workspace.value_or(".")).lexically_normal();
    if (options_.stored_permissions) permissions_.load_stored(*options_.workspace);
    add_builtin_tools();
    for (const auto& entry : team_.delegates) toolbox_.add_delegate(entry.second);
}

// The lead's file switches on the built-in tools that it names in full.
void Agent::add_builtin_tools() {
    Names builtin;
    const Names named = tools_named_in(team_);
    for (const std::string& name : options_.builtin_tools.value_or(Names{})) {
        if (!holds(builtin, name)) builtin.push_back(name);
        if (team_.lead.tools && !holds(*team_.lead.tools, name)) team_.lead.tools->push_back(name);
    }
    for (const std::string& name : builtin_tool_names()) {
        if (holds(named, name) && !holds(builtin, name)) builtin.push_back(name);
    }
    for (const std::string& name : builtin)
        toolbox_.add(builtin_tool(name, {options_.workspace.value(), options_.shell_timeout}), false);
    if (has_sandbox() && holds(builtin, "shell")) require_confinement();
}

bool Agent::has_sandbox() const { return std::ranges::any_of(team_.all(), &Profile::sandbox); }

// Never permissions or servers: what is in a store must not grant or start anything.
void Agent::restore() {
    const std::string id = store_.find(*options_.resume);
    store_.require_own(id);
    conversation_ = store_.open(id);
    const Json& stored = conversation_->transcript().settings();
    try {
        if (!options_.team) options_.team = team_from(stored);
        options_.sandbox = options_.sandbox || stored.at("agent").value("sandbox", false);
        for (const std::string& pattern : stored.at("deny").get<Names>()) {
            if (!holds(options_.deny, pattern)) options_.deny.push_back(pattern);
        }
        if (!options_.builtin_tools || options_.defaults.contains("builtin_tools"))
            options_.builtin_tools = stored.at("builtin_tools").get<Names>();
        if (!options_.workspace || options_.defaults.contains("workspace"))
            options_.workspace = stored.at("workspace").get<std::string>();
    } catch (const Json::exception& error) {
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("the settings of the conversation {} are damaged: {}", id, error.what()));
    }
}

void Agent::add_tool(Tool tool) { toolbox_.add(std::move(tool), true); }
void Agent::set_hook(Hook hook) { hook_ = std::move(hook); }

void Agent::set_system(const std::string& text) {
    Profile lead = team_.lead;
    lead.prompt = to_valid_utf8(text);
    require_coherent(lead);
    team_.lead = std::move(lead);
}

Messages Agent::messages() const { return conversation_ ? conversation_->transcript().messages() : Messages(); }

Sandbox Agent::sandbox() const {
    if (!conversation_) throw Error(ErrorCode::InvalidInput, "the agent has had no task, so it has changed nothing");
    return Sandbox(conversation_->id());
}

std::size_t Agent::depth() const {
    return (team_.delegates.empty() ? 0 : options_.limits.depth) + (team_.has_critic() ? 1 : 0);
}

Json Agent::settings(const Loop& loop) const {
    Json stored = json_of(Team{team_.lead, options_.team.value_or(Team{}).delegates});
    stored.update({{"model", loop.model_name()},
                   {"workspace", options_.workspace->string()},
                   {"builtin_tools", options_.builtin_tools.value_or(Names{})},
                   {"deny", options_.deny},
                   {"tools", Json::array()}});
    for (const Offer* offer : loop.offers()) stored["tools"].push_back(offer->name);
    return stored;
}

// A misspelt pattern, or a forgotten option on resuming, would otherwise look like a poor model.
void Agent::review_tools(const Loop& loop) const {
    for (const Pattern& pattern : permissions_.allowed())
        warn_unless_used(
            pattern.text(), toolbox_.all(), [&](const Offer* offer) { return pattern.may_allow(*offer); }, "to allow");
    for (const Pattern& pattern : permissions_.denied())
        warn_unless_used(
            pattern.text(), toolbox_.all(), [&](const Offer* offer) { return pattern.may_deny(*offer); }, "to deny");
    if (has_sandbox() && !options_.servers.empty())
        log(LogLevel::Warning, "the sandbox holds only the built-in tools; MCP servers work outside it");
    warn_of_unused_tools(team_.lead, toolbox_.all(), "in the agent " + team_.lead.name);
    for (const auto& [name, profile] : team_.delegates) {
        warn_of_unused_tools(profile, loop.tools(),
                             fmt::format("in the agent {}, which gets no more than {} has,", name, team_.lead.name));
    }
    Names hidden;
    for (const Offer* offer : loop.tools()) {
        if (std::ranges::count(loop.offers(), offer) == 0 && !options_.ask &&
            !permissions_.prospect(*offer, has_sandbox() && offer->tool.resolve))
            hidden.push_back(offer->name);
    }
    if (!hidden.empty())
        log(LogLevel::Info, "not offered, since nothing allows them: " + clip(dump_spaced(hidden), 200));
    if (!conversation_) return;
    Names missing;
    for (const Json& name : conversation_->transcript().settings().value("tools", Json::array())) {
        const auto is_it = [&](const Offer* offer) { return name == offer->name; };
        if (std::ranges::none_of(loop.offers(), is_it)) missing.push_back(name);
    }
    if (missing.empty()) return;
    log(LogLevel::Warning, fmt::format("going on without the tools {}; servers and permissions are not stored, so give "
                                       "them again",
                                       clip(dump_spaced(missing), 500)));
}

Outcome Agent::run(const Models& models, const std::optional<std::string>& task, const Cancelled& cancelled) {
    if (task && trim(*task).empty()) throw Error(ErrorCode::InvalidInput, "the task is empty");
    if (!task && !conversation_) throw Error(ErrorCode::InvalidInput, "there is no task to go on with");
    std::optional<std::string> text = task ? std::optional(to_valid_utf8(*task)) : std::nullopt;

    Budget budget(options_.limits, cancelled);
    toolbox_.connect(options_.servers, [&] { return budget.interrupted(); });
    if (options_.stored_permissions) permissions_.load_stored(options_.workspace.value());
    Run run{models, options_, team_, toolbox_, store_, permissions_, hook_, budget};
    Loop loop(run, team_.lead, toolbox_.all(), {});
    for (const auto& [name, profile] : team_.delegates)
        blaming("the agent " + name, [&, &checked = profile] { require_usable(checked, models, budget); });
    if (text) loop.check(*text);
    // An interrupted run still records its task, so that it can be resumed.
    if (!budget.interrupted()) {
        if (options_.require_tool && loop.offers().empty())
            throw Error::at("require_tool", "asks for a call, but there is no tool");
        if (!text) require_tools_of_open_calls(conversation_->transcript(), loop.tools());
        if (!std::exchange(reviewed_, true)) review_tools(loop);
    }

    const Entry now{"settings", settings(loop)};
    if (!conversation_) {
        conversation_ =
            store_.create({team_.lead.name, loop.model_name()}, {now, message_entry({Turn::Kind::Task, *text})});
        text.reset();
    } else if ((text || !conversation_->transcript().answered()) &&
               conversation_->transcript().settings() != now.data) {
        conversation_->record({now});
    }
    run.unconfirmed = unconfirmed_calls(store_, *conversation_);
    run.sandbox = sandbox();
    try {
        Outcome outcome = loop.work(*conversation_, text);
        outcome.unasked = run.unasked;
        if (has_sandbox()) outcome.changes = run.sandbox->changes();
        // The next task then starts from the workspace as it is by then.
        if (outcome.ending == Ending::Done && outcome.changes && outcome.changes->empty()) run.sandbox->discard();
        return outcome;
    } catch (const HookFailure& failure) {
        std::rethrow_exception(failure.cause);
    }
}

}  // namespace surefoot::agent
