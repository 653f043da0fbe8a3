// Reads server-sent events from the pieces of a response's body, wherever they are cut.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace surefoot::mcp {

class EventStream {
public:
    // Returns the data of each `message` event that these bytes complete.
    std::vector<std::string> push(std::string_view bytes);
    // Drops the unfinished event of a connection that has ended.
    void reconnect();

    // The size of the unfinished event.
    std::size_t held() const { return line_.size() + data_.size(); }
    // Where the stream can be resumed, if anywhere, and how long to wait first.
    const std::string& last_id() const { return last_id_; }
    std::chrono::milliseconds retry() const { return retry_; }

private:
    void take_line(std::string_view line, std::vector<std::string>& events);

    std::string line_;
    bool after_cr_ = false;
    bool first_line_ = true;
    std::string data_;
    std::string type_;
    std::string id_;
    std::string last_id_;
    std::chrono::milliseconds retry_{1000};
};

}  // namespace surefoot::mcp
