// Makes what a server said fit for an error or the log.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "mcp/config.h"

namespace surefoot::mcp {

class Redactor {
public:
    explicit Redactor(const ServerConfig& config);

    // One line of valid UTF-8, without the configuration's secrets or a terminal's control codes. A text of more than
    // `bytes` loses its middle.
    std::string clean(std::string_view text, std::size_t bytes = 600) const;

private:
    void add(std::string_view value);

    std::vector<std::string> secrets_;  // the longest first
};

}  // namespace surefoot::mcp
