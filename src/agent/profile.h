// What makes one agent differ from another. A named agent's comes from a Markdown file with YAML front matter.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.h"
#include "base/json.h"
#include "chat/chat_request.h"

namespace surefoot::agent {

struct Profile {
    // A router gives the task to one of its delegates, and a pipeline to each in turn. Those are its members.
    enum class Kind : std::uint8_t { Worker, Router, Pipeline };

    std::string name;  // empty for an agent without a file
    std::string description;
    std::string prompt;
    std::optional<std::vector<std::string>> tools;  // patterns; without them, every tool that it is given
    std::vector<std::string> delegates;
    Json sampling = Json::object();
    Json schema;  // of the answer, or null
    Kind kind = Kind::Worker;
    std::string model;  // empty for the first
    std::vector<std::string> rules;
    std::size_t revisions = 2;  // the most, of an answer that breaks a rule
    std::string critic;         // its model; empty for the agent's own
    bool sandbox = false;

    bool has_members() const { return kind != Kind::Worker; }
};

// An agent, and every agent that its work can reach.
struct Team {
    Profile lead;
    std::map<std::string, Profile> delegates;

    std::vector<const Profile*> all() const;
    bool has_critic() const;
};

inline constexpr std::int64_t most_revisions = 20;
inline constexpr std::size_t most_rules = 64;

// Throws for what a profile of its kind cannot have, with the key at fault as the param.
void require_coherent(const Profile& profile);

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
