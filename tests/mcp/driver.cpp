// Usage: mcp_driver CONFIG_FILE
// Puts the MCP client in the hands of the end-to-end tests, for the first server of the file. Each line of input is a
// request, and gets one line of output:
//   {}                                        {"tools": [{"name", "description", "inputSchema"}], "revision"}
//   {"name", "arguments", "cancelAfterMs"?}   {"text", "isError"}
// A request that fails gets {"error"}.
#include <iostream>
#include <string>

#include "base/error.h"
#include "base/log.h"
#include "base/stopwatch.h"
#include "mcp/client.h"

namespace {

using surefoot::Json;

Json respond(surefoot::mcp::Client& client, const Json& request) {
    if (request.empty()) {
        Json tools = Json::array();
        for (const auto& [name, description, schema] : client.list_tools()) {
            tools.push_back({{"name", name}, {"description", description}, {"inputSchema", schema}});
        }
        return {{"tools", tools}, {"revision", client.revision()}};
    }
    const surefoot::Stopwatch watch;
    const auto cancelled = [&] { return watch.ms() > request.value("cancelAfterMs", 1e9); };
    const auto [text, is_error, images] = client.call(request.at("name"), request.at("arguments"), cancelled);
    return {{"text", text}, {"isError", is_error}};
}

}  // namespace

int main(int count, char** arguments) try {
    surefoot::set_log_sink([](surefoot::LogLevel /*level*/, std::string_view line) { std::cerr << line << '\n'; });
    surefoot::mcp::Client client(surefoot::mcp::read_server_file(count == 2 ? arguments[1] : "").at(0));
    for (std::string line; std::getline(std::cin, line);) {
        Json response;
        try {
            response = respond(client, surefoot::parse_json(line, "the request"));
        } catch (const surefoot::Error& error) {
            response = {{"error", error.what()}};
        }
        std::cout << surefoot::dump_compact(response) << '\n' << std::flush;
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
}
