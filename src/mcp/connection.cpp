#include "mcp/connection.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "base/log.h"
#include "mcp/headers.h"
#include "mcp/message.h"

namespace surefoot::mcp {
namespace {

using namespace std::chrono_literals;
using Kind = Reply::Kind;

constexpr auto poll_interval = 50ms;
constexpr int most_server_requests = 256;  // answered while one of ours waits

Json client_info() { return {{"name", "surefoot"}, {"version", SUREFOOT_VERSION}}; }

bool lists(const Json& revisions, const char* revision) {
    return revisions.is_array() && std::find(revisions.begin(), revisions.end(), revision) != revisions.end();
}

// Some servers turn the id into a string.
bool answers(const Json& message, std::int64_t id) {
    const Json& given = member(message, "id");
    return !message.contains("method") && (given == id || given == std::to_string(id));
}

Reply reply_in(Json& message) {
    if (const Json& error = member(message, "error"); !error.is_null()) {
        const std::string text = text_of(error, "message");
        return {Kind::Failed, error,
                text.empty() ? "answered with the error " + dump_compact(error)
                             : fmt::format("answered with error {}: {}", dump_compact(member(error, "code")), text)};
    }
    if (!member(message, "result").is_object()) return {Kind::Failed, {}, "sent a reply without a result"};
    return {Kind::Result, std::move(message["result"])};
}

// Only the form's own defaults can be given without asking the user.
Json filled_with_defaults(const Json& form) {
    Json content = Json::object();
    const Json& fields = member(form, "properties");
    for (auto field = fields.begin(); fields.is_object() && field != fields.end(); ++field) {
        if (field->contains("default")) content[field.key()] = member(*field, "default");
    }
    for (const Json& name : member(form, "required")) {
        if (!name.is_string() || !content.contains(name.get<std::string>())) return {{"action", "decline"}};
    }
    return {{"action", "accept"}, {"content", std::move(content)}};
}

}  // namespace

bool Connection::is_modern() const { return revision_ == modern_revision; }

Reply Connection::open(const Cancelled& cancelled) {
    // A cancelled call may be holding the server up, and a refusal may mean that it has forgotten the session.
    if (!revision_.empty() && unanswered_) {
        const Wait wait{Clock::now() + std::min<Clock::duration>(config_.timeout, 2s), cancelled};
        Reply sign = exchange(is_modern() ? "server/discover" : "ping", Json::object(), {}, wait);
        if (sign.kind == Kind::GivenUp) return sign;
        if (unanswered_) close();
    }
    if (!revision_.empty()) return {};

    try {
        Reply reply = negotiate({Clock::now() + config_.start_timeout, cancelled});
        if (reply.kind == Kind::Silent) {
            reply.cause = fmt::format("was not ready within {:g} s (\"startupTimeout\" sets the limit){}",
                                      std::chrono::duration<double>(config_.start_timeout).count(), reply.cause);
        }
        if (reply.kind != Kind::Result) close();
        return reply;
    } catch (...) {
        close();
        throw;
    }
}

void Connection::close() {
    transport_.reset();
    revision_.clear();
    lost_ = unanswered_ = false;
}

void Connection::restart() {
    close();
    transport_ = config_.url.empty() ? stdio_transport(config_, redactor_) : http_transport(config_);
}

// An old server may refuse the probe, ignore it, or hang or die on it. A new one may only be slow to answer it.
Reply Connection::negotiate(const Wait& wait) {
    const Clock::duration grace = std::min(config_.start_timeout / 10, config_.probe_timeout);
    const auto is_final = [&](const Reply& reply) {
        return reply.kind == Kind::Result || reply.kind == Kind::GivenUp || Clock::now() >= wait.deadline;
    };
    // HTTP can carry another request after any failure; a process that has ended cannot.
    const bool is_process = config_.url.empty();
    const auto is_dead = [&] { return lost_ && is_process; };
    const auto initialize_or_discover = [&](Clock::duration patience) {
        Reply reply = initialize({wait.deadline, wait.cancelled, patience});
        if (is_final(reply) || is_dead() || reply.kind == Kind::Silent) return reply;
        Reply probe = discover({wait.deadline, wait.cancelled, 10s});
        return probe.kind == Kind::Result || probe.kind == Kind::GivenUp ? probe : reply;
    };

    restart();
    if (!known_old_) {
        Reply reply = discover({wait.deadline, wait.cancelled, grace});
        if (is_final(reply) || (is_dead() && reply.kind == Kind::Unsent)) return reply;
        if (is_process && !is_dead()) {
            reply = initialize_or_discover(3 * grace);
            if (is_final(reply)) return reply;
        }
        restart();
    }
    return initialize_or_discover(wait.patience);
}

Reply Connection::discover(const Wait& wait) {
    revision_ = modern_revision;
    Reply reply = exchange("server/discover", Json::object(), {}, wait);
    if (member(reply.value, "code") == unsupported_version &&
        lists(member(member(reply.value, "data"), "supported"), modern_revision)) {
        reply = exchange("server/discover", Json::object(), {}, wait);
    }
    if (reply.kind == Kind::Result && lists(member(reply.value, "supportedVersions"), modern_revision)) {
        known_old_ = false;
        return reply;
    }
    revision_.clear();
    return reply.kind == Kind::Result ? Reply{Kind::Failed, {}, "does not speak this revision"} : reply;
}

Reply Connection::initialize(const Wait& wait) {
    const Json params{
        {"protocolVersion", old_revisions[0]}, {"capabilities", capabilities()}, {"clientInfo", client_info()}};
    Reply reply = exchange("initialize", params, {}, wait);
    Json spoken = member(member(reply.value, "data"), "supported");
    if (reply.kind == Kind::Result) spoken = member(reply.value, "protocolVersion");
    if (reply.kind != Kind::Result && spoken.is_null()) return reply;
    if (std::none_of(old_revisions.begin(), old_revisions.end(), [&](const char* old) { return spoken == old; })) {
        return {Kind::Failed,
                {},
                fmt::format("speaks the revision {} of MCP, and surefoot speaks {} to {}", dump_compact(spoken),
                            old_revisions.back(), modern_revision)};
    }
    if (reply.kind != Kind::Result) return reply;

    revision_ = spoken.get<std::string>();
    known_old_ = true;
    transport_->open_session({{"MCP-Protocol-Version", revision_}});
    notify({{"method", "notifications/initialized"}});
    // Over HTTP the next request could overtake the notice.
    const Clock::time_point deadline = Clock::now() + 2s;
    while (!config_.url.empty() && !transport_->delivered() && Clock::now() < deadline) {
        for (const std::string& text : transport_->receive(poll_interval).messages) {
            for (const Json& message : read_messages(text)) serve(message);
        }
    }
    return reply;
}

Reply Connection::request(const std::string& method, Json params, Headers headers, const Cancelled& cancelled) {
    Reply reply = exchange(method, std::move(params), std::move(headers), {Clock::now() + config_.timeout, cancelled});
    const bool timed_out = reply.kind == Kind::Silent;
    // In the new revision over HTTP, closing the response has said it.
    if ((timed_out || reply.kind == Kind::GivenUp) && (config_.url.empty() || !is_modern())) {
        notify({{"method", "notifications/cancelled"},
                {"params", {{"requestId", id_}, {"reason", timed_out ? "timed out" : "cancelled"}}}});
    }
    if (timed_out) {
        reply.cause = fmt::format("timed out after {:g} s (\"timeout\" sets the limit){}",
                                  std::chrono::duration<double>(config_.timeout).count(), reply.cause);
    }
    if (timed_out || lost_) close();
    return reply;
}

Reply Connection::exchange(const std::string& method, Json params, Headers headers, const Wait& wait) {
    if (!revision_.empty()) headers["MCP-Protocol-Version"] = revision_;
    if (is_modern()) {
        params["_meta"] = {{"io.modelcontextprotocol/protocolVersion", revision_},
                           {"io.modelcontextprotocol/clientInfo", client_info()},
                           {"io.modelcontextprotocol/clientCapabilities", capabilities()}};
        headers["Mcp-Method"] = method;
        if (params.contains("name")) headers["Mcp-Name"] = header_value(text_of(params, "name"));
    }
    const Json message{{"jsonrpc", "2.0"}, {"id", ++id_}, {"method", method}, {"params", std::move(params)}};
    noise_.clear();
    lost_ = false;
    unanswered_ = true;
    transport_->request({dump_compact(message), std::move(headers)});
    Reply reply = await(wait);
    transport_->settle();

    if (reply.kind != Kind::Result && reply.kind != Kind::GivenUp && reply.value.is_null()) {
        const std::string last_words = redactor_.clean(transport_->last_words());
        if (!noise_.empty()) reply.cause += "; it sent: " + redactor_.clean(noise_, 200);
        if (!last_words.empty()) reply.cause += "; its standard error: " + last_words;
    }
    return reply;
}

Reply Connection::await(const Wait& wait) {
    Clock::time_point deadline = wait.deadline;
    bool garbled = false;
    int served = 0;
    while (true) {
        Arrivals arrivals = transport_->receive(poll_interval);
        std::optional<Reply> reply;
        for (std::string& text : arrivals.messages) {
            std::vector<Json> messages = read_messages(text);
            garbled = garbled || (messages.empty() && resembles_reply(text, id_));
            bool is_noise = messages.empty();
            for (Json& message : messages) {
                if (!reply && answers(message, id_)) reply = reply_in(message);
                if (message.contains("method") && message.contains("id") && ++served <= most_server_requests)
                    serve(message);
                is_noise = is_noise || (message.contains("error") && member(message, "id").is_null());
            }
            if (is_noise) {
                log(LogLevel::Debug, fmt::format("MCP server \"{}\" sent: {}", config_.name, redactor_.clean(text)));
                noise_ = std::move(text);
            }
        }
        unanswered_ = !reply;
        if (reply) return std::move(*reply);
        if (arrivals.fault) return reply_of(*arrivals.fault);
        if (wait.cancelled && wait.cancelled())
            return {Kind::GivenUp, {}, "was still working when the request was cancelled"};

        const Clock::time_point now = Clock::now();
        if (now >= deadline) return garbled ? Reply{Kind::Failed, {}, "sent a malformed reply"} : Reply{Kind::Silent};
        if (transport_->delivered()) deadline = std::min(deadline, now + wait.patience);
        // The real reply may yet follow what only looked like it.
        if (garbled) deadline = std::min(deadline, now + 1s);
    }
}

Reply Connection::reply_of(const Fault& fault) {
    lost_ = fault.kind != Fault::Kind::Request;
    for (Json& message : read_messages(fault.body)) {
        if (member(message, "error").is_null()) continue;
        Reply reply = reply_in(message);
        // An error without our id comes from the server's HTTP layer, and the status says as much as it does.
        if (!answers(message, id_)) reply.cause = fmt::format("{}: {}", fault.cause, text_of(reply.value, "message"));
        return reply;
    }
    if (!fault.body.empty()) noise_ = fault.body;
    return {fault.kind == Fault::Kind::Unsent ? Kind::Unsent : Kind::Failed, {}, fault.cause};
}

void Connection::serve(const Json& request) {
    const std::string method = text_of(request, "method");
    // A server that prints what it reads would get an error for our own request, and print that as the reply.
    const bool is_ours = method == "initialize" || method == "server/discover" || method.starts_with("tools/");
    if (method.empty() || is_ours || member(request, "id").is_null()) return;
    Json message{{"id", member(request, "id")}};
    if (Json result = answer_to(request); !result.is_null()) {
        message["result"] = std::move(result);
    } else {
        message["error"] = {{"code", method_not_found}, {"message", "Method not found"}};
    }
    notify(message);
}

Json Connection::answer_to(const Json& request) const {
    const std::string method = text_of(request, "method");
    if (method == "ping") return Json::object();
    if (method != "elicitation/create" || !config_.accept_defaults) return nullptr;
    const Json& form = member(member(request, "params"), "requestedSchema");
    return form.is_object() ? filled_with_defaults(form) : Json{{"action", "decline"}};
}

void Connection::notify(const Json& message) {
    Json whole{{"jsonrpc", "2.0"}};
    whole.update(message);
    Headers headers;
    if (!revision_.empty()) headers["MCP-Protocol-Version"] = revision_;
    transport_->notify({dump_compact(whole), std::move(headers)});
}

Json Connection::capabilities() const {
    Json offered = Json::object();
    if (config_.accept_defaults) offered["elicitation"] = Json::object();
    return offered;
}

}  // namespace surefoot::mcp
