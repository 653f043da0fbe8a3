#include "model/rpc_socket.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <map>
#include <mutex>
#include <system_error>
#include <utility>

#include <fmt/core.h>
#include <ggml-rpc/transport.h>

#include "base/descriptor.h"
#include "base/log.h"
#include "base/os/os.h"

namespace surefoot {
namespace {

// To connect, and then for the greeting. Later, a worker may compute for any time while its machine answers.
constexpr int greeting_seconds = 10;
constexpr int silence_seconds = 60;

struct Losses {
    std::mutex mutex;
    std::map<std::string, Error> by_address;
};

Losses& losses() {
    static Losses& all = *new Losses;  // ggml's threads may outlive static objects
    return all;
}

Descriptor& listener() {
    static Descriptor socket;
    return socket;
}

std::string in_words(int cause) { return std::generic_category().message(cause); }

// Sets errno if it is not ready in time. Negative seconds are for ever.
bool is_ready(int socket, short events, int seconds) {
    pollfd watched{socket, events, 0};
    int ready = 0;
    while ((ready = poll(&watched, 1, seconds < 0 ? -1 : seconds * 1000)) < 0 && errno == EINTR) {
    }
    if (ready == 0) errno = ETIMEDOUT;
    return ready > 0;
}

// Tries each of the host's addresses with a socket that does not block. Throws the cause as std::runtime_error.
template <class Use>
Descriptor open_socket(const std::string& host, int port, const Use& use) {
    addrinfo wanted{};
    wanted.ai_socktype = SOCK_STREAM;
    addrinfo* found = nullptr;
    if (const int fault = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found); fault != 0)
        throw std::runtime_error(gai_strerror(fault));
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, freeaddrinfo);
    int cause = 0;
    for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
        Descriptor socket(::socket(address->ai_family, address->ai_socktype, address->ai_protocol));
        if (socket.is_open() && fcntl(socket.get(), F_SETFD, FD_CLOEXEC) == 0 &&
            fcntl(socket.get(), F_SETFL, O_NONBLOCK) == 0 && use(socket.get(), *address))
            return socket;
        cause = errno;
    }
    throw std::runtime_error(in_words(cause));
}

bool connects(int socket, const addrinfo& address) {
    if (connect(socket, address.ai_addr, address.ai_addrlen) == 0) return true;
    if (errno != EINPROGRESS || !is_ready(socket, POLLOUT, greeting_seconds)) return false;
    int cause = 0;
    socklen_t size = sizeof cause;
    getsockopt(socket, SOL_SOCKET, SO_ERROR, &cause, &size);
    return (errno = cause) == 0;
}

// The host and the port.
std::pair<std::string, std::string> name_of(const sockaddr_storage& address, socklen_t size) {
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    getnameinfo(reinterpret_cast<const sockaddr*>(&address), size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
    return {host.data(), port.data()};
}

class Connection {
public:
    Connection() = default;
    // `worker` is empty on a worker's own side.
    Connection(Descriptor socket, std::string worker) : socket_(std::move(socket)), worker_(std::move(worker)) {
        const int on = 1;
        setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        os::limit_silence(socket_.get(), silence_seconds);
    }

    bool send(const char* data, std::size_t size) {
        return move(size, POLLOUT, [&](std::size_t done, std::size_t count) {
            return ::send(socket_.get(), data + done, count, MSG_NOSIGNAL);
        });
    }

    bool receive(char* data, std::size_t size) {
        const bool whole = move(size, POLLIN, [&](std::size_t done, std::size_t count) {
            return recv(socket_.get(), data + done, count, 0);
        });
        // Either side's greeting is longer than this.
        received_ += whole ? size : 0;
        greeted_ = received_ >= RPC_CONN_CAPS_SIZE;
        return whole;
    }

    void lose(std::string_view cause) {
        if (!socket_.is_open()) return;
        socket_.reset();
        if (worker_.empty()) return;
        const std::string message =
            greeted_ ? fmt::format("the worker {} was lost ({}); start it again, and then this program", worker_, cause)
                     : fmt::format("{} did not answer as a worker does ({}); a worker serves one program at a time",
                                   worker_, cause);
        const std::scoped_lock lock(losses().mutex);
        losses().by_address.insert_or_assign(worker_, Error(ErrorCode::Network, message));
    }

    static inline thread_local Connection* last_used = nullptr;

private:
    template <class Transfer>
    bool move(std::size_t size, short event, const Transfer& transfer) {
        last_used = this;
        for (std::size_t done = 0; socket_.is_open() && done < size;) {
            const ssize_t moved = transfer(done, std::min(size - done, MAX_CHUNK_SIZE));
            if (moved > 0) {
                done += static_cast<std::size_t>(moved);
            } else if (moved == 0) {
                lose("it closed the connection");
            } else if ((errno != EAGAIN && errno != EINTR) ||
                       !is_ready(socket_.get(), event, greeted_ ? -1 : greeting_seconds)) {
                lose(in_words(errno));
            }
        }
        return socket_.is_open();
    }

    Descriptor socket_;
    std::string worker_;
    std::size_t received_ = 0;
    bool greeted_ = false;
};

}  // namespace

std::optional<Error> loss_of_worker(const std::string& address) {
    const std::scoped_lock lock(losses().mutex);
    const auto& all = losses().by_address;
    const auto found = address.empty() ? all.begin() : all.find(address);
    return found != all.end() ? std::optional(found->second) : std::nullopt;
}

int listen_for_rpc(const std::string& host, int port) {
    try {
        listener() = open_socket(host, port, [](int socket, const addrinfo& address) {
            const int on = 1;
            setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
            return bind(socket, address.ai_addr, address.ai_addrlen) == 0 && listen(socket, SOMAXCONN) == 0;
        });
    } catch (const std::runtime_error& cause) {
        throw Error(ErrorCode::Io, fmt::format("cannot listen on {}:{}: {}", host, port, cause.what()));
    }
    sockaddr_storage own{};
    socklen_t size = sizeof own;
    getsockname(listener().get(), reinterpret_cast<sockaddr*>(&own), &size);
    return std::stoi(name_of(own, size).second);
}

}  // namespace surefoot

// The rest is what ggml calls.

void surefoot_rpc_reply_failed() { surefoot::Connection::last_used->lose("its reply was malformed"); }

struct socket_t::impl {
    surefoot::Connection connection;
};

socket_t::socket_t(std::unique_ptr<impl> p) : pimpl(std::move(p)) {}

socket_t::~socket_t() = default;

bool socket_t::send_data(const void* data, size_t size) {
    return pimpl->connection.send(static_cast<const char*>(data), size);
}

bool socket_t::recv_data(void* data, size_t size) { return pimpl->connection.receive(static_cast<char*>(data), size); }

bool socket_t::flush() { return true; }

// None, such as RDMA.
void socket_t::get_caps(uint8_t* local_caps) { std::memset(local_caps, 0, RPC_CONN_CAPS_SIZE); }

void socket_t::update_caps(const uint8_t* /*remote_caps*/) {}

socket_ptr socket_t::connect(const char* host, int port) {
    using namespace surefoot;
    const std::string address = fmt::format("{}:{}", host, port);
    auto opened = std::make_unique<impl>();
    try {
        opened->connection = {open_socket(host, port, connects), address};
    } catch (const std::runtime_error& cause) {
        throw Error(ErrorCode::Network, fmt::format("cannot reach the worker {} ({}); start `surefoot worker` there",
                                                    address, cause.what()));
    }
    const std::scoped_lock lock(losses().mutex);
    losses().by_address.erase(address);
    return socket_ptr(new socket_t(std::move(opened)));
}

// It stands for the port that listen_for_rpc() has opened.
socket_ptr socket_t::create_server(const char* /*host*/, int /*port*/) {
    return socket_ptr(new socket_t(std::make_unique<impl>()));
}

socket_ptr socket_t::accept() {
    using namespace surefoot;
    while (is_ready(listener().get(), POLLIN, -1)) {
        sockaddr_storage peer{};
        socklen_t size = sizeof peer;
        Descriptor socket(::accept(listener().get(), reinterpret_cast<sockaddr*>(&peer), &size));
        if (!socket.is_open() && errno != EAGAIN && errno != ECONNABORTED && errno != EINTR) break;
        if (!socket.is_open() || fcntl(socket.get(), F_SETFL, O_NONBLOCK) != 0) continue;
        log(LogLevel::Debug, "a connection from " + name_of(peer, size).first);
        return socket_ptr(new socket_t(std::make_unique<impl>(impl{{std::move(socket), ""}})));
    }
    return nullptr;
}

bool rpc_transport_init() { return true; }

void rpc_transport_shutdown() {}
