// An agent's options. The command line fills them in, and the C interface has them read from JSON.
#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/profile.h"
#include "mcp/config.h"
#include "service/exchange.h"

namespace surefoot::agent {

// Those for steps, tokens and time hold for one run, with everything that it delegates.
struct Limits {
    std::size_t steps = 20;
    std::optional<std::size_t> tokens;
    std::optional<double> seconds;
    std::size_t repeats = 0;
    std::size_t depth = 2;
    std::size_t result_bytes = 8192;
};

// A resumed conversation supplies what is absent here among the first six.
struct Options {
    std::optional<Team> team;
    std::optional<std::string> system;
    Json schema;
    Json sampling = Json::object();
    std::optional<std::vector<std::string>> builtin_tools;
    std::optional<std::filesystem::path> workspace;
    // Those of them, or of the sampling's fields, that are only defaults: an agent's file and a conversation win.
    std::set<std::string> defaults;

    // These add to the first agent's.
    std::vector<std::string> rules;
    std::optional<std::size_t> revisions;
    bool sandbox = false;

    std::chrono::seconds shell_timeout{60};
    std::vector<mcp::ServerConfig> servers;
    std::vector<std::string> allow;
    std::vector<std::string> deny;
    bool ask = false;  // the hook decides on calls that no pattern covers
    bool require_tool = false;
    bool stored_permissions = false;  // the user's for the workspace hold, and the hook may add to them
    Limits limits;
    std::filesystem::path store;  // empty for none
    std::optional<std::string> resume;
    Wording wording;          // of the error in a failed outcome
    PrefillObserver prefill;  // may be empty
};

// The next three throw Error, with the option at fault as its param.

// For max_steps and the other limits, max_revisions and shell_timeout.
void set_limit(Options& options, const std::string& name, double value);
void add_servers(Options& options, const std::vector<mcp::ServerConfig>& servers);
void require_usable(const Options& options);

// It reads the files that the options name, and starts nothing. Throws Error, with the option at fault as its param.
Options read_options(const Json& given);

}  // namespace surefoot::agent
