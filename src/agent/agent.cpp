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

// The options override the lead's file, and a delegate's file overrides the options.
Team team_of(const Options& options) {
    Team team = options.team.value_or(Team{});
    if (options.system && (team.lead.prompt.empty() || !options.defaults.contains("system")))
        team.lead.prompt = to_valid_utf8(*options.system);
    if (!options.schema.is_null()) team.lead.schema = options.schema;
    for (const auto& field : options.sampling.items()) {
        if (!team.lead.sampling.contains(field.key()) || !options.defaults.contains(field.key()))
            team.lead.sampling[field.key()] = field.value();
    }
    for (auto& entry : team.delegates) {
        Json own = std::exchange(entry.second.sampling, options.sampling);
        entry.second.sampling.update(own);
    }
    return team;
}

void warn_unless_used(const Names& patterns, const Offers& offers, bool (Offer::*matches)(const std::string&) const,
                      const std::string& whose) {
    for (const std::string& pattern : patterns) {
        if (std::ranges::any_of(offers, [&](const Offer* offer) { return (offer->*matches)(pattern); })) continue;
        Names names;
        for (const Offer* offer : offers) names.push_back(offer->name);
        log(LogLevel::Warning,
            fmt::format("\"{}\" {} matches none of the tools {}{}", pattern, whose, clip(dump_spaced(names), 500),
                        holds(builtin_tool_names(), pattern) ? "; a built-in tool has to be switched on too" : ""));
    }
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

    // The lead's file switches on the built-in tools that it names in full.
    Names builtin;
    const Names named = team_.lead.tools.value_or(Names{});
    for (const std::string& name : options_.builtin_tools.value_or(Names{})) {
        if (!holds(builtin, name)) builtin.push_back(name);
        if (team_.lead.tools && !holds(*team_.lead.tools, name)) team_.lead.tools->push_back(name);
    }
    for (const std::string& name : builtin_tool_names()) {
        if (holds(named, name) && !holds(builtin, name)) builtin.push_back(name);
    }
    options_.workspace = std::filesystem::absolute(options_.workspace.value_or(".")).lexically_normal();
    for (const std::string& name : builtin)
        toolbox_.add(builtin_tool(name, {*options_.workspace, options_.shell_timeout}), false);
    for (const auto& entry : team_.delegates) toolbox_.add_delegate(entry.second);
}

// Never permissions or servers: what is in a store must not grant or start anything.
void Agent::restore() {
    const std::string id = store_.find(*options_.resume);
    store_.require_own(id);
    conversation_ = store_.open(id);
    const Json& stored = conversation_->transcript().settings();
    try {
        if (!options_.team) options_.team = team_from(stored);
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
std::size_t Agent::depth() const { return team_.delegates.empty() ? 0 : options_.limits.depth; }

Json Agent::settings(const Service& service, const Loop& loop) const {
    Json stored = json_of(Team{team_.lead, options_.team.value_or(Team{}).delegates});
    stored.update({{"model", service.name()},
                   {"workspace", options_.workspace->string()},
                   {"builtin_tools", options_.builtin_tools.value_or(Names{})},
                   {"deny", options_.deny},
                   {"tools", Json::array()}});
    for (const Offer* offer : loop.offers()) stored["tools"].push_back(offer->name);
    return stored;
}

// A misspelt pattern, or a forgotten option on resuming, would otherwise look like a poor model.
void Agent::review_tools(const Loop& loop) const {
    warn_unless_used(options_.allow, toolbox_.all(), &Offer::is_named_by, "to allow");
    warn_unless_used(options_.deny, toolbox_.all(), &Offer::is_covered_by, "to deny");
    warn_unless_used(team_.lead.tools.value_or(Names{}), toolbox_.all(), &Offer::is_covered_by,
                     "in the agent " + team_.lead.name);
    for (const auto& [name, profile] : team_.delegates) {
        warn_unless_used(profile.tools.value_or(Names{}), loop.tools(), &Offer::is_covered_by,
                         fmt::format("in the agent {}, which gets no more than {} has,", name, team_.lead.name));
    }
    Names hidden;
    for (const Offer* offer : loop.tools()) {
        if (std::ranges::count(loop.offers(), offer) == 0 && !permissions_.judge(*offer)) hidden.push_back(offer->name);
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

Outcome Agent::run(Service& service, const std::optional<std::string>& task, const Cancelled& cancelled) {
    if (task && trim(*task).empty()) throw Error(ErrorCode::InvalidInput, "the task is empty");
    if (!task && !conversation_) throw Error(ErrorCode::InvalidInput, "there is no task to go on with");
    std::optional<std::string> text = task ? std::optional(to_valid_utf8(*task)) : std::nullopt;

    Budget budget(options_.limits, cancelled);
    toolbox_.connect(options_.servers, [&] { return budget.interrupted(); });
    Run run{service, options_, team_, toolbox_, store_, permissions_, hook_, budget};
    Loop loop(run, team_.lead, toolbox_.all(), 0);
    for (const auto& [name, profile] : team_.delegates)
        blaming("the agent " + name, [&, &checked = profile] { Generator(service, budget, checked, {}); });
    if (text) loop.check(*text);
    // An interrupted run still records its task, so that it can be resumed.
    if (!budget.interrupted()) {
        if (options_.require_tool && loop.offers().empty())
            throw Error::at("require_tool", "asks for a call, but there is no tool");
        if (!text) require_tools_of_open_calls(conversation_->transcript(), loop.tools());
        if (!std::exchange(reviewed_, true)) review_tools(loop);
    }

    const Entry now{"settings", settings(service, loop)};
    if (!conversation_) {
        conversation_ =
            store_.create({team_.lead.name, service.name()}, {now, message_entry({Turn::Kind::Task, *text})});
        text.reset();
    } else if ((text || !conversation_->transcript().answered()) &&
               conversation_->transcript().settings() != now.data) {
        conversation_->record({now});
    }
    run.unconfirmed = unconfirmed_calls(store_, *conversation_);
    try {
        return loop.work(*conversation_, text);
    } catch (const HookFailure& failure) {
        std::rethrow_exception(failure.cause);
    }
}

}  // namespace surefoot::agent
