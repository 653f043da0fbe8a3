// From flags to an agent's options and to its team's models, for `agent` and `mcp`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/models.h"
#include "agent/options.h"
#include "cli/flags.h"

namespace surefoot::cli {

// It reads the files that they name. Nobody is asked for permission, and none that is stored holds.
agent::Options agent_options_of(const RequestFlags& request, const AgentFlags& flags,
                                const std::optional<std::string>& name);

// The flags for the options, which an error may mention.
Wording flags_by_option(const RequestFlags& request, const AgentFlags& flags);

agent::Models open_team_models(const std::vector<agent::Team>& teams, const ModelFlags& model, const AgentFlags& flags,
                               std::size_t spare_slots);

}  // namespace surefoot::cli
