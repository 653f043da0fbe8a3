// What makes one agent differ from another. A named agent's comes from a Markdown file with YAML front matter.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.h"
#include "base/json.h"
#include "chat/chat_request.h"

namespace surefoot::agent {

struct Profile {
    std::string name;  // empty for an agent without a file
    std::string description;
    std::string prompt;
    std::optional<std::vector<std::string>> tools;  // patterns; without them, every tool that it is given
    std::vector<std::string> delegates;
    Json sampling = Json::object();
    Json schema;  // of the answer, or null
};

// An agent, and every agent that its work can reach.
struct Team {
    Profile lead;
    std::map<std::string, Profile> delegates;
};

// `name` is a file, or the name of one in the user's agents folder. An error names the file at fault.
Team read_team(const std::string& name);

// The fields that say how to sample, as the store keeps them.
Json read_sampling(Fields& fields);
// Throws for a value out of range.
void apply_sampling(const Json& sampling, ChatRequest& request);

// As the store keeps it.
Json json_of(const Team& team);
Team team_from(const Json& stored);

}  // namespace surefoot::agent
