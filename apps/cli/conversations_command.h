// `surefoot conversations`. Each returns an exit status or throws Error. Without a `store`, it is the user's.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace surefoot::cli {

int list_conversations(const std::optional<std::string>& store, bool json);
int show_conversation(const std::optional<std::string>& store, const std::string& id);
int export_conversation(const std::optional<std::string>& store, const std::string& id);
int delete_conversations(const std::optional<std::string>& store, const std::vector<std::string>& ids);

}  // namespace surefoot::cli
