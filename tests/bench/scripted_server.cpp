#include "bench/scripted_server.h"

#include <httplib.h>

namespace surefoot::testing {

ScriptedServer::ScriptedServer(const Script& script, const std::string& models)
    : http_(std::make_unique<httplib::Server>()), port_(http_->bind_to_any_port("127.0.0.1")) {
    http_->Get("/v1/models", [=](const httplib::Request&, httplib::Response& response) {
        response.set_content("{\"data\": " + models + "}", "application/json");
    });
    http_->Post("/v1/chat/completions", [=](const httplib::Request& request, httplib::Response& response) {
        response.set_content(script(request.body), "application/json");
        if (response.body.starts_with("{\"error\"")) response.status = 400;
    });
    listener_ = std::thread([this] { http_->listen_after_bind(); });
    http_->wait_until_ready();
}

ScriptedServer::~ScriptedServer() {
    http_->stop();
    listener_.join();
}

}  // namespace surefoot::testing
