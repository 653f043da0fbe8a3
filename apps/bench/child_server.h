// A `surefoot serve` process that lives as long as this object.
#pragma once

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "base/process.h"

namespace surefoot::bench {

class ChildServer {
public:
    // Runs `command` and waits for its "listening on URL". If it ends first, throws with what it printed.
    explicit ChildServer(const std::vector<std::string>& command);
    ~ChildServer();

    const std::string& url() const { return url_; }
    // What it printed before it listened, such as why it refused a draft model.
    const std::string& remarks() const { return remarks_; }

private:
    Process process_;
    std::string url_;
    std::string remarks_;
    std::atomic<bool> stopping_ = false;
    std::thread drain_;  // a full pipe would stall the server
};

}  // namespace surefoot::bench
