// One HTTP GET through libcurl, which follows redirects and honours the proxy variables.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "hub/settings.h"

namespace surefoot::hub {

struct Get {
    std::string url;
    std::chrono::seconds timeout;  // the longest silence
    std::uint64_t from = 0;        // asks for the bytes from this offset on; a server may ignore that
    // Receives the body of a successful reply, with each piece's offset in the whole file. It may throw.
    std::function<void(std::uint64_t offset, std::span<const char> bytes)> receive;
};

struct GetResult {
    long status = 0;
    std::string failure;                 // empty on success
    bool transient = false;              // another attempt may succeed
    std::chrono::seconds retry_after{};  // from the Retry-After header
    std::string next_page;               // from the Link header
};

// The token goes to the URL's own host and never follows a redirect to another.
GetResult http_get(const Settings& settings, const Get& get);

// Percent-encodes everything but unreserved characters and slashes.
std::string encode_url_path(const std::string& path);
std::string decode_url_path(const std::string& path);

}  // namespace surefoot::hub
