// The parts of a server's URL.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace surefoot {

struct Url {
    std::string origin;  // scheme://host:port, which is all that a message may show
    bool is_loopback = false;
    std::vector<std::string> private_parts;  // whatever may be a credential
};

// Nothing unless the text is an HTTP or HTTPS URL.
std::optional<Url> parse_url(const std::string& text);

}  // namespace surefoot
