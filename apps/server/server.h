// The OpenAI-compatible HTTP server. Each connection has a thread, which parses, compiles and formats; the engine's own
// thread only decodes.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "service/service.h"

namespace surefoot::server {

// For requests that leave this number out, in place of the protocol's own default.
struct NumberDefault {
    std::string field;
    Number value;
    std::string path;  // what an error in it calls it
};

struct ServerOptions {
    std::string host = "127.0.0.1";
    int port = 8080;      // zero picks a free one
    std::string api_key;  // empty for none
    Wording wording;      // of the server's own settings, in errors
    std::vector<NumberDefault> defaults;
};

class Server {
public:
    // Binds the port at once, so that a clash shows before a model is loaded. Throws Network.
    explicit Server(ServerOptions options);
    ~Server();

    std::string url() const;
    // Serves until drain().
    void run(Service& service);
    // Refuses new requests, waits for those under way, and ends run(). Call it from another thread.
    void drain();

private:
    class Routes;
    std::unique_ptr<Routes> routes_;
};

}  // namespace surefoot::server
