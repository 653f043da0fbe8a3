// A server that is a child process: one message a line, on its standard input and output.
#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "mcp/transport.h"

namespace surefoot::mcp {
namespace {

constexpr std::size_t kept_error_bytes = 8192;

// What a program needs to find its files and the network. Our other variables may hold keys that are not the server's.
bool is_inherited(std::string_view name) {
    constexpr std::array<std::string_view, 14> names{
        "HOME", "LANG", "LOGNAME",  "PATH",           "SHELL",        "TERM",          "TMPDIR",
        "TZ",   "USER", "LANGUAGE", "CURL_CA_BUNDLE", "SSL_CERT_DIR", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"};
    constexpr std::array<std::string_view, 4> proxies{"all_proxy", "http_proxy", "https_proxy", "no_proxy"};
    return std::ranges::count(names, name) > 0 || std::ranges::count(proxies, lower_case(name)) > 0 ||
           name == "REQUESTS_CA_BUNDLE" || name.starts_with("LC_") || name.starts_with("XDG_");
}

Process::Options options_of(const ServerConfig& config) {
    Process::Options options{.command = config.command, .folder = config.folder};
    std::erase_if(options.environment, [](const auto& variable) { return !is_inherited(variable.first); });
    for (const auto& [name, value] : config.environment) options.environment[name] = value;
    return options;
}

// Adds bytes to an unfinished line, and returns the lines that they finish, without the blank ones.
std::vector<std::string> take_lines(std::string& unfinished, std::string_view bytes) {
    std::vector<std::string> lines;
    for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos; bytes.remove_prefix(end + 1)) {
        unfinished += bytes.substr(0, end);
        if (!trim(unfinished).empty()) lines.push_back(std::move(unfinished));
        unfinished.clear();
    }
    unfinished += bytes;
    return lines;
}

class StdioTransport final : public Transport {
public:
    StdioTransport(const ServerConfig& config, const Redactor& redactor)
        : name_(config.name), redactor_(redactor), process_(options_of(config)) {}

    void request(const Outgoing& message) override {
        since_request_ = 0;
        errors_.clear();
        notify(message);
    }

    void notify(const Outgoing& message) override {
        process_.write(message.text + "\n");
        since_request_ += message.text.size() + 1;
    }

    Arrivals receive(std::chrono::milliseconds wait) override {
        Process::Output output = process_.read(wait);
        if (output.ended) {
            output.out += '\n';
            output.errors += '\n';
        }
        note_errors(output.errors);
        Arrivals arrivals{take_lines(line_, output.out)};
        if (line_.size() > message_bytes) arrivals.fault = Fault{Fault::Kind::Lost, too_large};
        if (output.ended) {
            arrivals.fault = Fault{process_.unread() >= since_request_ ? Fault::Kind::Unsent : Fault::Kind::Lost,
                                   "ended with " + process_.ending()};
        }
        return arrivals;
    }

    bool delivered() const override { return process_.unread() == 0; }
    std::string last_words() const override { return errors_ + error_line_; }

private:
    // Keeps whole lines only, since half of a secret would not be recognized.
    void note_errors(std::string_view bytes) {
        for (const std::string& line : take_lines(error_line_, bytes)) {
            const std::string clean = redactor_.clean(line);
            log(LogLevel::Debug, fmt::format("MCP server \"{}\": {}", name_, clean));
            errors_ += clean + "\n";
            while (errors_.size() > kept_error_bytes) errors_.erase(0, errors_.find('\n') + 1);
        }
        if (error_line_.size() > message_bytes) error_line_.clear();
    }

    std::string name_;
    const Redactor& redactor_;
    Process process_;
    std::size_t since_request_ = 0;  // bytes written, the request's included
    std::string line_;
    std::string error_line_;
    std::string errors_;
};

}  // namespace

std::unique_ptr<Transport> stdio_transport(const ServerConfig& config, const Redactor& redactor) {
    return std::make_unique<StdioTransport>(config, redactor);
}

}  // namespace surefoot::mcp
