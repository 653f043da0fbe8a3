// The HTTP server. Each request has a thread, which parses, compiles and formats; an engine's own thread only decodes.
#pragma once

#include <memory>
#include <string>

#include "server/options.h"
#include "service/service.h"

namespace surefoot::server {

class Server {
public:
    // Binds the port at once, so that a clash shows before a model is loaded. Throws Network.
    explicit Server(ServerOptions options);
    ~Server();

    int port() const;
    std::string url() const;
    // Serves until drain(), and then until the requests under way have been answered.
    void run(Service& service);
    // Refuses new requests. Safe from any thread.
    void drain();

private:
    class Router;
    std::unique_ptr<Router> router_;
};

}  // namespace surefoot::server
