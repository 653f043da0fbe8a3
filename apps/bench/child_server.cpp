#include "bench/child_server.h"

#include <chrono>
#include <string_view>

#include <fmt/core.h>

#include "base/error.h"

namespace surefoot::bench {
namespace {

constexpr std::string_view announcement = "listening on ";
constexpr std::chrono::milliseconds read_wait{100};

std::string without_last_newline(std::string text) {
    if (text.ends_with('\n')) text.pop_back();
    return text;
}

}  // namespace

ChildServer::ChildServer(const std::vector<std::string>& command)
    : process_({.command = command, .merge_errors = true}) {
    std::string text;
    while (url_.empty()) {
        const Process::Output output = process_.read(read_wait);
        text += output.out;
        if (output.ended) {
            throw Error(ErrorCode::InvalidInput,
                        fmt::format("{} ended before it listened: {}", command[0], without_last_newline(text)));
        }
        const std::size_t at = text.find(announcement);
        const std::size_t end = at == std::string::npos ? at : text.find_first_of(" \n", at + announcement.size());
        if (end == std::string::npos) continue;
        url_ = text.substr(at + announcement.size(), end - at - announcement.size());
        remarks_ = without_last_newline(text.substr(0, text.rfind('\n', at) + 1));
    }
    drain_ = std::thread([this] {
        while (!stopping_ && !process_.read(read_wait).ended) {
        }
    });
}

ChildServer::~ChildServer() {
    stopping_ = true;
    drain_.join();
    // The server has nothing to save.
    process_.stop({});
}

}  // namespace surefoot::bench
