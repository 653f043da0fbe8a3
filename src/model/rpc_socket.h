// The connections of ggml's RPC back end. ggml's own wait for ever, raise SIGPIPE, and do not say whom they lost.
#pragma once

#include <optional>
#include <string>

#include "base/error.h"

namespace surefoot {

// Why the connection to the worker at HOST:PORT broke, unless it is whole or a new one has been made since. With no
// address, the same for any worker.
std::optional<Error> loss_of_worker(const std::string& address = "");

// Opens the port on which ggml's server will accept, and returns its number. Throws Io.
int listen_for_rpc(const std::string& host, int port);

}  // namespace surefoot
