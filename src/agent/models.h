// The models that a team's agents run on. Those that their files name come from a Pool, as a server's do.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/profile.h"
#include "service/open.h"

namespace surefoot::agent {

// The empty name is the first model, on which agents run that name none. A model stays loaded while its pointer lives;
// hold one at a time, since the room for the next may have to come from it. Safe from any thread.
using Models = std::function<std::shared_ptr<Service>(const std::string& name)>;

struct ModelChoices {
    std::shared_ptr<Service> first;  // null if it is yet to be loaded
    std::function<ServiceOptions(const std::string& name)> options_of;
    std::optional<std::uint64_t> memory;
};

// Only the first model is ever downloaded. Throws for another that is not on the disk, or is too large.
Models open_models(const std::vector<Team>& teams, const ModelChoices& choices);

}  // namespace surefoot::agent
