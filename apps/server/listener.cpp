#include "server/listener.h"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "base/log.h"
#include "server/connection.h"

namespace surefoot::server {
namespace {

using Tcp = boost::asio::ip::tcp;

// A quarter of the files is left for the models, and for connections that are being refused.
std::size_t affordable_connections(std::size_t wanted) {
    rlimit files{};
    if (getrlimit(RLIMIT_NOFILE, &files) != 0) return wanted;
    const rlimit raised{std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 8 * wanted)), files.rlim_max};
    if (setrlimit(RLIMIT_NOFILE, &raised) == 0) files = raised;
    return std::min<rlim_t>(wanted, files.rlim_cur / 4 * 3);
}

}  // namespace

class Listener::Acceptor {
public:
    Acceptor(const std::string& host, int port, const HttpLimits& limits) {
        all_.limits = limits;
        all_.limits.connections = affordable_connections(limits.connections);
        boost::system::error_code fault;
        for (const auto& found :
             Tcp::resolver(all_.io).resolve(host, std::to_string(port), Tcp::resolver::passive, fault)) {
            fault = listen_at(found.endpoint());
            if (!fault) return;
        }
        throw Error(ErrorCode::Network, fmt::format("cannot listen on {} port {}: {}; choose another --host or --port",
                                                    host, port, fault.message()));
    }

    int port() const { return port_; }

    void run(HttpHandler& handler) {
        all_.handler = &handler;
        accept();
        while (!all_.io.stopped()) {
            try {
                all_.io.run();
            } catch (...) {
                log(LogLevel::Warning, "a connection was dropped: " + current_error().message());
            }
        }
        std::unique_lock lock(all_.mutex);
        all_.thread_ended.wait(lock, [this] { return all_.threads == 0; });
    }

    void stop_when_idle() {
        boost::asio::post(all_.io, [this] {
            all_.stopping = true;
            all_.stop_if_idle();
        });
    }

private:
    boost::system::error_code listen_at(const Tcp::endpoint& endpoint) {
        try {
            Tcp::acceptor socket(all_.io, endpoint.protocol());
            socket.set_option(Tcp::acceptor::reuse_address(true));
            if (endpoint.address().is_v6()) socket.set_option(boost::asio::ip::v6_only(false));
            socket.bind(endpoint);
            socket.listen();
            port_ = socket.local_endpoint().port();
            socket_ = std::move(socket);
            return {};
        } catch (const boost::system::system_error& error) {
            return error.code();
        }
    }

    void accept() {
        socket_.async_accept([this](const boost::system::error_code& fault, Tcp::socket client) {
            if (fault) {
                // No file is left. The client waits in the backlog until a connection closes.
                pause_.expires_after(std::chrono::milliseconds(20));
                pause_.async_wait([this](const boost::system::error_code& /*fault*/) { accept(); });
                return;
            }
            accept();
            serve_connection(all_, std::move(client));
        });
    }

    Connections all_;
    Tcp::acceptor socket_{all_.io};
    boost::asio::steady_timer pause_{all_.io};
    int port_ = 0;
};

Listener::Listener(const std::string& host, int port, const HttpLimits& limits)
    : acceptor_(std::make_unique<Acceptor>(host, port, limits)) {}

Listener::~Listener() = default;

int Listener::port() const { return acceptor_->port(); }

void Listener::run(HttpHandler& handler) { acceptor_->run(handler); }

void Listener::stop_when_idle() { acceptor_->stop_when_idle(); }

}  // namespace surefoot::server
