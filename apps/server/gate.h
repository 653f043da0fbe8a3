// Who may talk to the server. These are pure checks on headers.
#pragma once

#include <string_view>

namespace surefoot::server {

// Takes a name or an address, with or without a port.
bool is_loopback(std::string_view host);
// Whether an Origin header names a page that is served from this machine.
bool is_local_origin(std::string_view origin);

// Compares in constant time.
bool bears_key(std::string_view authorization, std::string_view key);

}  // namespace surefoot::server
