// `surefoot permissions`. Each returns an exit status or throws Error.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace surefoot::cli {

struct PermissionFlags {
    std::vector<std::string> patterns;
    std::optional<std::string> workspace;  // by default the working folder
    bool only_in_sandbox = false;
    bool all = false;
};

// Of every workspace.
int list_permissions(bool json);
int store_permissions(const PermissionFlags& flags);
int revoke_permissions(const PermissionFlags& flags);

}  // namespace surefoot::cli
