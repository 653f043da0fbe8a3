// Who may talk to the server. These are pure checks on headers.
#pragma once

#include <optional>
#include <string_view>

#include "server/http.h"

namespace surefoot::server {

// Takes a name or an address, with or without a port.
bool is_loopback(std::string_view host);
// Whether an Origin header names a page that is served from this machine.
bool is_local_origin(std::string_view origin);
// "Host" or "Origin", if that header names another site. On loopback this means that a web page is trying to reach this
// machine through a browser.
std::optional<std::string_view> foreign_header(const HttpRequest& request);

// As a bearer token, or in x-api-key. It compares in constant time.
bool has_key(const HttpRequest& request, std::string_view key);

}  // namespace surefoot::server
