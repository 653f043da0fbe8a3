#include "cli/agent_setup.h"

#include <algorithm>

#include "agent/pattern.h"
#include "agent/store.h"
#include "cli/console.h"
#include "cli/session.h"
#include "constraint/schema_file.h"

namespace surefoot::cli {
namespace {

// In the form in which it is merged with an agent's file, and stored with the conversation.
Json sampling_of(const RequestFlags& request) {
    Json sampling = Json::object();
    for (const RequestFlag& number : request.numbers) {
        const auto store = [&](auto value) { sampling[number.field] = value; };
        if (!number.values.empty()) std::visit(store, number_of(number.flag, number.values.back()));
    }
    for (const auto& [field, value, given] : request.switches) {
        if (given) sampling[field] = value;
    }
    for (const auto& [token, term] : bias_of(request).terms) sampling["logit_bias"][std::to_string(token)] = term;
    return sampling;
}

std::vector<std::string> patterns_in(const std::vector<std::string>& lists) {
    std::vector<std::string> patterns;
    for (const std::string& list : lists) {
        for (const std::string_view pattern : agent::split_patterns(list)) {
            if (!pattern.empty() || list.empty()) patterns.emplace_back(pattern);
        }
    }
    return patterns;
}

bool names_adapter(const agent::Team& team) {
    return std::ranges::any_of(team.all(),
                               [](const agent::Profile* each) { return each->sampling.contains("adapter"); });
}

}  // namespace

agent::Options agent_options_of(const RequestFlags& request, const AgentFlags& flags,
                                const std::optional<std::string>& name) {
    if (flags.store == "") throw Error::at("--store", "must name a file");
    agent::Options options{.system = request.system,
                           .sampling = sampling_of(request),
                           .workspace = flags.workspace,
                           .rules = flags.rules,
                           .sandbox = flags.sandbox,
                           .allow = patterns_in(flags.allow),
                           .deny = patterns_in(flags.deny),
                           .require_tool = flags.require_tool,
                           .store = flags.store ? std::filesystem::path(*flags.store) : agent::default_store(),
                           .resume = flags.resume,
                           .wording = flag_wording()};
    for (const auto& [flag, field, values] : flags.numbers) {
        if (!values.empty()) agent::set_limit(options, field, real_of(flag, values.back()));
    }
    for (const std::string& file : flags.mcp_config) agent::add_servers(options, mcp::read_server_file(file));
    if (name) options.team = agent::read_team(*name);
    if (request.adapter && !(request.adapter_is_implied && options.team && names_adapter(*options.team)))
        options.sampling["adapter"] = *request.adapter;
    if (request.schema) options.schema = read_schema_file(*request.schema);
    if (request.json) options.schema = {{"type", "object"}};
    if (!flags.tools.empty()) options.builtin_tools = flags.tools;
    for (const auto& [option, flag] : flags_by_option(request, flags)) {
        if (std::ranges::count(flags.defaulted, flag) > 0) options.defaults.insert(option);
    }
    if (request.adapter_is_implied) options.defaults.insert("adapter");
    agent::require_usable(options);
    return options;
}

Wording flags_by_option(const RequestFlags& request, const AgentFlags& flags) {
    Wording names{{"schema", request.schema.value_or("schema")},
                  {"builtin_tools", "--tool"},
                  {"mcp_config", "--mcp-config"},
                  {"rules", "--rule"},
                  {"require_tool", "--require-tool"}};
    for (const char* key : {"allow", "deny", "system", "workspace", "store", "adapter"})
        names[key] = std::string("--") + key;
    for (const auto* numbers : {&flags.numbers, &request.numbers}) {
        for (const RequestFlag& number : *numbers) {
            if (!number.values.empty()) names[number.field] = number.flag;
        }
    }
    return names;
}

agent::Models open_team_models(const std::vector<agent::Team>& teams, const ModelFlags& model, const AgentFlags& flags,
                               std::size_t spare_slots) {
    agent::ModelChoices choices{.options_of = [&](const std::string& name) {
        ServiceOptions options = service_options_of(name.empty() ? model : flags.teammate(name));
        options.engine.parallel = model.parallel;
        options.engine.spare_slots = spare_slots;
        return options;
    }};
    if (flags.memory) choices.memory = size_of("--memory", *flags.memory);
    return agent::open_models(teams, choices);
}

}  // namespace surefoot::cli
