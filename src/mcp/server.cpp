#include "mcp/server.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

#include <fmt/core.h>

#include "base/stopwatch.h"
#include "base/text.h"
#include "base/utf8.h"
#include "mcp/message.h"
#include "mcp/revisions.h"
#include "mcp/transport.h"

namespace surefoot::mcp {
namespace {

constexpr std::size_t most_calls = 32;  // at once
constexpr double progress_ms = 250;

Json server_info() { return {{"name", "surefoot"}, {"version", SUREFOOT_VERSION}}; }

Json completed(Json result, bool modern) {
    if (modern)
        result.update({{"resultType", "complete"}, {"_meta", {{"io.modelcontextprotocol/serverInfo", server_info()}}}});
    return result;
}

Json json_of(const ServedResult& result) {
    Json whole{{"content", Json::array({{{"type", "text"}, {"text", to_valid_utf8(result.text)}}})},
               {"isError", result.is_error}};
    if (!result.structured.is_null()) whole["structuredContent"] = result.structured;
    return whole;
}

}  // namespace

struct Server::Call {
    Json id;
    std::atomic<bool> cancelled = false;
    std::atomic<bool> ended = false;
    std::jthread thread;
};

Server::Server(std::vector<ServedTool> tools, std::string instructions, std::function<void(std::string_view)> write)
    : tools_(std::move(tools)), instructions_(std::move(instructions)), write_(std::move(write)) {}

Server::~Server() {
    for (Call& call : calls_) call.cancelled = true;
}

void Server::receive(std::string_view bytes) {
    const std::vector<std::string_view> pieces = split(bytes, '\n');
    for (const std::string_view& piece : pieces) {
        if (!overlong_) line_ += piece;
        if (line_.size() > message_bytes) {
            overlong_ = true;
            line_.clear();
            refuse(nullptr, invalid_request, fmt::format("a message may have at most {} MiB", message_bytes >> 20U));
        }
        if (&piece == &pieces.back()) break;
        overlong_ = false;
        if (const std::string line = std::exchange(line_, {}); !trim(line).empty()) take_line(line);
    }
}

void Server::take_line(std::string_view line) {
    const Json message = parse_or_null(to_valid_utf8(line));
    if (message.is_null()) {
        refuse(nullptr, parse_error, "the line is not JSON");
    } else if (!message.is_object()) {
        refuse(nullptr, invalid_request, "a line must hold one message, as an object");
    } else {
        take(message);
    }
}

void Server::take(const Json& message) {
    const Json& id = member(message, "id");
    const Json& params = member(message, "params");
    const std::string method = text_of(message, "method");
    if (method == "notifications/cancelled") {
        for (Call& call : calls_) call.cancelled = call.cancelled || call.id == member(params, "requestId");
    }
    if (id.is_null() || message.contains("result") || message.contains("error")) return;

    const Json& revision = member(member(params, "_meta"), "io.modelcontextprotocol/protocolVersion");
    const bool modern = !revision.is_null() && method != "initialize";
    if (modern && revision != modern_revision) {
        refuse(id, unsupported_version, "Unsupported protocol version",
               {{"supported", Json::array({modern_revision})}, {"requested", revision}});
    } else if (method == "tools/call") {
        start(id, params, modern);
    } else if (const Json result = answer(method, params, modern); !result.is_null()) {
        send({{"id", id}, {"result", completed(result, modern)}});
    } else {
        refuse(id, method.empty() ? invalid_request : method_not_found,
               fmt::format("there is no method \"{}\"", method));
    }
}

// Null for an unknown method.
Json Server::answer(const std::string& method, const Json& params, bool modern) const {
    Json result = modern ? Json{{"ttlMs", 0}, {"cacheScope", "private"}} : Json::object();
    const Json about{{"capabilities", {{"tools", Json::object()}}}, {"instructions", instructions_}};
    if (method == "ping") return Json::object();
    if (method == "initialize") {
        const auto* known = std::ranges::find(old_revisions, text_of(params, "protocolVersion"));
        result = {{"protocolVersion", known != old_revisions.end() ? *known : old_revisions[0]},
                  {"serverInfo", server_info()}};
        result.update(about);
    } else if (method == "server/discover" && modern) {
        result["supportedVersions"] = Json::array({modern_revision});
        result.update(about);
    } else if (method == "tools/list") {
        for (const ServedTool& tool : tools_) {
            result["tools"].push_back(
                {{"name", tool.info.name},
                 {"description", tool.info.description},
                 {"inputSchema", tool.info.input_schema},
                 {"annotations", {{"readOnlyHint", tool.read_only}, {"openWorldHint", !tool.read_only}}}});
        }
    } else {
        return nullptr;
    }
    return result;
}

void Server::start(const Json& id, const Json& params, bool modern) {
    calls_.remove_if([](const Call& call) { return call.ended.load(); });
    const std::string name = text_of(params, "name");
    const auto tool = std::ranges::find_if(tools_, [&](const ServedTool& each) { return each.info.name == name; });
    if (tool == tools_.end()) {
        refuse(id, invalid_params, fmt::format("there is no tool \"{}\"", name));
    } else if (calls_.size() >= most_calls) {
        const ServedResult busy{fmt::format("{} calls are under way; try again later", most_calls), {}, true};
        send({{"id", id}, {"result", completed(json_of(busy), modern)}});
    } else {
        Call& call = calls_.emplace_back();
        call.id = id;
        call.thread = std::jthread([this, &call, tool, params, modern] { run(call, *tool, params, modern); });
    }
}

void Server::run(Call& call, const ServedTool& tool, const Json& params, bool modern) {
    const Json& token = member(member(params, "_meta"), "progressToken");
    std::size_t reports = 0;
    Stopwatch clock;
    const auto progress = [&](const std::string& message) {
        if (token.is_null() || call.cancelled || (reports > 0 && clock.ms() < progress_ms)) return;
        clock = {};
        send({{"method", "notifications/progress"},
              {"params", {{"progressToken", token}, {"progress", ++reports}, {"message", message}}}});
    };
    const Json& arguments = member(params, "arguments");
    ServedResult result;
    try {
        result = tool.run(arguments.is_null() ? Json::object() : arguments,
                          {[&] { return call.cancelled.load(); }, progress});
    } catch (...) {
        result = {current_error().what(), {}, true};
    }
    if (!call.cancelled) send({{"id", call.id}, {"result", completed(json_of(result), modern)}});
    call.ended = true;
}

void Server::refuse(const Json& id, int code, const std::string& message, const Json& data) {
    Json error{{"code", code}, {"message", message}};
    if (!data.is_null()) error["data"] = data;
    send({{"id", id}, {"error", std::move(error)}});
}

void Server::send(Json message) {
    message["jsonrpc"] = "2.0";
    const std::lock_guard lock(writing_);
    try {
        write_(dump_compact(message) + "\n");
    } catch (const Error&) {
        // The client has gone, and the end of its input follows.
    }
}

}  // namespace surefoot::mcp
