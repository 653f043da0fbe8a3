#include "cli/permissions_command.h"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "agent/grants.h"
#include "agent/pattern.h"
#include "base/error.h"
#include "base/json.h"
#include "cli/commands.h"
#include "cli/console.h"

namespace surefoot::cli {
namespace {

std::string grant_in_words(const agent::Grant& grant) {
    return printable(fmt::format("{}  {}{}\n", grant.workspace, grant.pattern,
                                 grant.only_in_sandbox ? "  (only in a sandbox)" : ""));
}

}  // namespace

int list_permissions(bool json) {
    Json all = Json::array();
    for (const agent::Grant& grant : agent::stored_grants()) {
        all.push_back(json_of(grant));
        if (!json) print_result(grant_in_words(grant));
    }
    if (json) print_result(dump_compact(all) + "\n");
    if (!json && all.empty()) print_note("No permission is stored; `surefoot permissions allow PATTERN` stores one.\n");
    return exit_success;
}

int store_permissions(const PermissionFlags& flags) {
    const std::string folder = flags.workspace.value_or(".");
    if (!std::filesystem::is_directory(folder)) throw Error::at("--workspace", "names no folder", ErrorCode::NotFound);
    std::vector<agent::Grant> grants;
    for (const std::string& pattern : flags.patterns)
        grants.push_back(
            {agent::workspace_key(folder), agent::Pattern(pattern, "the command").text(), flags.only_in_sandbox});
    for (const agent::Grant& grant : grants) {
        agent::store_grant(grant);
        print_note("allowed: " + grant_in_words(grant));
    }
    return exit_success;
}

int revoke_permissions(const PermissionFlags& flags) {
    if (flags.patterns.empty() != flags.all) throw Error(ErrorCode::InvalidInput, "give either patterns or --all");
    const std::string workspace = agent::workspace_key(flags.workspace.value_or("."));
    const std::vector<agent::Grant> removed = agent::revoke_grants([&](const agent::Grant& grant) {
        return grant.workspace == workspace && (flags.all || std::ranges::count(flags.patterns, grant.pattern) > 0);
    });
    for (const agent::Grant& grant : removed) print_note("revoked: " + grant_in_words(grant));
    for (const std::string& pattern : flags.patterns) {
        if (std::ranges::count(removed, pattern, &agent::Grant::pattern) > 0) continue;
        throw Error(ErrorCode::NotFound,
                    fmt::format("{} is not stored for {}; `surefoot permissions` lists what is", pattern, workspace));
    }
    return exit_success;
}

}  // namespace surefoot::cli
