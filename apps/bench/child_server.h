// A `surefoot serve` process that lives as long as this object.
#pragma once

#include <sys/types.h>

#include <cstdio>
#include <memory>
#include <string>
#include <vector>

namespace surefoot::bench {

class ChildServer {
public:
    // Runs `command` and waits for its "listening on URL". If it ends first, throws with what it printed.
    explicit ChildServer(const std::vector<std::string>& command);
    ChildServer(const ChildServer&) = delete;
    ChildServer& operator=(const ChildServer&) = delete;
    ~ChildServer();

    const std::string& url() const { return url_; }
    // What it printed before it listened, such as why it refused a draft model.
    const std::string& remarks() const { return remarks_; }

private:
    std::string printed() const;

    // A file, unlike a pipe, never fills up and stalls the server.
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> output_;
    pid_t process_ = -1;
    std::string url_;
    std::string remarks_;
};

}  // namespace surefoot::bench
