// `surefoot changes`: what agents have done in sandboxes. Each command returns an exit status or throws Error.
#pragma once

#include <string>
#include <vector>

namespace surefoot::agent {
struct Change;
}

namespace surefoot::cli {

// On standard error, at the end of a run: the diff, and how to accept it.
void announce_changes(const std::vector<agent::Change>& changes, const std::string& conversation);

int list_changes(bool json);
int show_changes(const std::string& id, bool json);
int accept_changes(const std::string& id);
int discard_changes(const std::string& id);

}  // namespace surefoot::cli
