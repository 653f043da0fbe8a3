// `surefoot serve [MODEL...]`
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/configuration.h"
#include "cli/flags.h"
#include "server/options.h"

namespace surefoot::cli {

// What holds for the whole server.
struct ServeFlags {
    std::vector<std::string> models;  // as typed, so some are aliases
    std::optional<std::string> memory;
    bool no_page = false;
    server::ServerOptions server;
};

// What holds for one of its models.
struct ServedModel {
    ModelFlags flags;
    bool publisher_sampling = false;
    std::vector<RequestFlag> numbers;  // which the publisher's settings fill in
};
using ServedModels = std::function<ServedModel(const std::string& name)>;

int serve(ServeFlags flags, const Configuration& configuration, const ServedModels& served);

}  // namespace surefoot::cli
