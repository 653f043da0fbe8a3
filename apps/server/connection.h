// One client's connection: it reads requests within their limits, and writes what their handlers say.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "server/http.h"

namespace surefoot::server {

// What a listener's connections share. Only `threads` is touched outside the thread that runs `io`.
struct Connections {
    HttpLimits limits;
    HttpHandler* handler = nullptr;
    std::size_t open = 0;
    std::size_t under_way = 0;  // requests that passed screen(), until their responses have gone out
    std::size_t body_bytes = 0;
    bool stopping = false;

    std::mutex mutex;
    std::condition_variable thread_ended;
    std::size_t threads = 0;

    // Last, because the connections that it holds count themselves out when it goes.
    boost::asio::io_context io{1};

    void stop_if_idle() {
        if (stopping && under_way == 0) io.stop();
    }
};

void serve_connection(Connections& all, boost::asio::ip::tcp::socket socket);

}  // namespace surefoot::server
