// Accepts HTTP/1.1 connections. One thread reads and writes for all of them, so an idle or slow client costs a socket
// and a buffer. A request gets a thread of its own only once it has arrived whole.
#pragma once

#include <memory>
#include <string>

#include "server/http.h"

namespace surefoot::server {

class Listener {
public:
    // Binds at once; port zero picks a free one. Throws Network. Where the process may open too few files, it takes
    // fewer connections.
    Listener(const std::string& host, int port, const HttpLimits& limits);
    ~Listener();

    int port() const;
    // Serves on the caller's thread.
    void run(HttpHandler& handler);
    // Ends run() once the requests that passed screen() have been answered. Safe from any thread.
    void stop_when_idle();

private:
    class Acceptor;
    std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace surefoot::server
