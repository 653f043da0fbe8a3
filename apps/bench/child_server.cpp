#include "bench/child_server.h"

#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <string_view>
#include <system_error>
#include <thread>

#include <fmt/core.h>

#include "base/error.h"

namespace surefoot::bench {
namespace {

constexpr std::string_view announcement = "listening on ";
constexpr std::chrono::milliseconds poll_interval{10};
constexpr int polls_before_kill = 500;

pid_t start(const std::vector<std::string>& command, int output) {
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string& argument : command) arguments.push_back(const_cast<char*>(argument.c_str()));
    arguments.push_back(nullptr);
    const pid_t process = fork();
    if (process != 0) return process;
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execvp(arguments[0], arguments.data());
    _exit(127);
}

bool has_ended(pid_t process) { return waitpid(process, nullptr, WNOHANG) != 0; }

std::string without_last_newline(std::string text) {
    if (text.ends_with('\n')) text.pop_back();
    return text;
}

}  // namespace

ChildServer::ChildServer(const std::vector<std::string>& command) : output_(std::tmpfile(), std::fclose) {
    if (output_) process_ = start(command, fileno(output_.get()));
    if (process_ < 0) throw Error(ErrorCode::Io, "cannot start a server: " + std::generic_category().message(errno));
    while (!has_ended(process_)) {
        const std::string text = printed();
        const std::size_t at = text.find(announcement);
        const std::size_t end = at == std::string::npos ? at : text.find_first_of(" \n", at + announcement.size());
        if (end != std::string::npos) {
            url_ = text.substr(at + announcement.size(), end - at - announcement.size());
            remarks_ = without_last_newline(text.substr(0, text.rfind('\n', at) + 1));
            return;
        }
        std::this_thread::sleep_for(poll_interval);
    }
    throw Error(ErrorCode::InvalidInput,
                fmt::format("{} ended before it listened: {}", command[0], without_last_newline(printed())));
}

ChildServer::~ChildServer() {
    kill(process_, SIGTERM);
    for (int polls = 0; !has_ended(process_); ++polls) {
        if (polls == polls_before_kill) kill(process_, SIGKILL);
        std::this_thread::sleep_for(poll_interval);
    }
}

std::string ChildServer::printed() const {
    std::string text(std::size_t{1} << 20, '\0');
    text.resize(
        static_cast<std::size_t>(std::max<ssize_t>(0, pread(fileno(output_.get()), text.data(), text.size(), 0))));
    return text;
}

}  // namespace surefoot::bench
