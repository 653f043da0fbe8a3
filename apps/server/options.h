// How a server is set up.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/phrase.h"
#include "chat/options.h"
#include "server/http.h"

namespace surefoot::server {

// For requests that leave this number out, in place of the protocol's own default.
struct NumberDefault {
    std::string field;
    Number value;
    std::string path;  // what an error in it calls it
};

using NumberDefaults = std::vector<NumberDefault>;

// Throws InvalidInput for a default that is out of range.
inline void apply_defaults(const NumberDefaults& defaults, GenerationOptions& options) {
    for (const auto& [field, value, path] : defaults) set_number(options, field, value, path);
}

struct ServerOptions {
    std::string host = "127.0.0.1";
    int port = 8080;             // zero picks a free one
    std::string api_key;         // empty for none
    bool strict_fields = false;  // every unknown field is refused
    bool page = true;            // is served at /
    Wording wording;             // of the server's own settings, in errors
    HttpLimits limits;
    std::chrono::milliseconds keep_alive = std::chrono::seconds(2);  // the longest silence in a stream
};

}  // namespace surefoot::server
