// resolve_model with its settings given, not read from the environment.
#pragma once

#include <filesystem>

#include "hub/hub.h"
#include "hub/model_name.h"
#include "hub/settings.h"

namespace surefoot::hub {

// `name` is a Folder or a Repository.
std::filesystem::path pull(const ModelName& name, const Settings& settings, const PullObserver& observer = {});

}  // namespace surefoot::hub
