// The HTTP server. Each request has a thread, which parses, compiles and formats; an engine's own thread only decodes.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "server/options.h"
#include "service/pool.h"

namespace surefoot::server {

class Server {
public:
    // Binds the port at once, so that a clash shows before a model is loaded. Throws Network.
    explicit Server(ServerOptions options);
    ~Server();

    int port() const;
    std::string url() const;
    // Serves until drain(), and then until the requests under way have been answered. The defaults are by model.
    void run(Pool& pool, std::map<std::string, NumberDefaults> defaults = {});
    // Refuses new requests. Safe from any thread.
    void drain();

private:
    class Router;
    std::unique_ptr<Router> router_;
};

}  // namespace surefoot::server
