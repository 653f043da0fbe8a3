// Permissions that last: patterns that the user has allowed for a workspace, in a file of the user's configuration.
// Several processes may change it at once. Every function throws an Error that names the file.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/json_fwd.h"

namespace surefoot::agent {

struct Grant {
    std::string workspace;  // as workspace_key() gives it
    std::string pattern;
    bool only_in_sandbox = false;

    bool operator==(const Grant&) const = default;
};

Json json_of(const Grant& grant);
std::string workspace_key(const std::filesystem::path& workspace);

std::vector<Grant> stored_grants();
void store_grant(const Grant& grant);
// Returns those that were removed.
std::vector<Grant> revoke_grants(const std::function<bool(const Grant&)>& chosen);

}  // namespace surefoot::agent
