// Streamable HTTP: each message is a POST, and a reply is one JSON body or a stream of events.
#include <algorithm>
#include <list>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "base/curl.h"
#include "base/error.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "base/url.h"
#include "mcp/event_stream.h"
#include "mcp/transport.h"

namespace surefoot::mcp {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr int most_redirects = 5;
constexpr double closing_ms = 1000;  // for the last notices, and again for the end of the session

bool is_success(long status) { return status >= 200 && status < 300; }

// One HTTP request and its response, under way for as long as it exists.
class Exchange {
public:
    Exchange(CURLM* multi, const std::string& url, const char* verb, const std::string& text, const Headers& headers)
        : curl(url), multi_(multi) {
        for (const auto& [name, value] : headers) {
            // To libcurl, "Name:" removes a header and "Name;" sends an empty one.
            const std::string line = value.empty() ? name + ";" : fmt::format("{}: {}", name, value);
            header_lines_.reset(curl_slist_append(header_lines_.release(), line.c_str()));
        }
        header_lines_.reset(curl_slist_append(header_lines_.release(), "Expect:"));
        curl.set(CURLOPT_HTTPHEADER, header_lines_.get());
        curl.set(CURLOPT_CUSTOMREQUEST, verb);
        if (!text.empty()) curl.set(CURLOPT_COPYPOSTFIELDS, text.c_str());
        // When a connection that it has used before breaks, libcurl sends the request again: a tool would run twice.
        curl.set(CURLOPT_FRESH_CONNECT, 1L);
        curl.set(CURLOPT_FORBID_REUSE, 1L);
        if (parse_url(url).value_or(Url{}).is_loopback) curl.set(CURLOPT_PROXY, "");
        curl.set(CURLOPT_WRITEFUNCTION, on_body);
        curl.set(CURLOPT_WRITEDATA, this);
        curl.set(CURLOPT_PRIVATE, this);
        curl_multi_add_handle(multi_, curl.get());
    }
    Exchange(const Exchange&) = delete;
    Exchange& operator=(const Exchange&) = delete;
    ~Exchange() { curl_multi_remove_handle(multi_, curl.get()); }

    bool is_stream() const {
        return is_success(curl.status()) && lower_case(curl.header("Content-Type")).starts_with("text/event-stream");
    }

    std::string redirect() const {
        char* target = nullptr;
        curl_easy_getinfo(curl.get(), CURLINFO_REDIRECT_URL, &target);
        return target != nullptr ? target : "";
    }

    Curl curl;
    std::optional<CURLcode> end;
    std::string body;  // unless it is a stream
    EventStream stream;
    std::vector<std::string> events;

private:
    static std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* self) {
        Exchange& exchange = *static_cast<Exchange*>(self);
        try {
            if (exchange.is_stream()) {
                for (std::string& event : exchange.stream.push({data, size}))
                    exchange.events.push_back(std::move(event));
            } else {
                exchange.body.append(data, size);
            }
        } catch (const std::bad_alloc&) {
            return 0;  // nothing may unwind through libcurl
        }
        return exchange.body.size() + exchange.stream.held() > message_bytes ? 0 : size;
    }

    CURLM* multi_;
    std::unique_ptr<curl_slist, void (*)(curl_slist*)> header_lines_{nullptr, curl_slist_free_all};
};

class HttpTransport final : public Transport {
public:
    explicit HttpTransport(const ServerConfig& config) : url_(config.url), own_headers_(config.headers) {
        const std::optional<Url> url = parse_url(url_);
        if (!url) throw Error(ErrorCode::InvalidInput, "its URL is not an HTTP or HTTPS URL");
        origin_ = url->origin;
        start_curl();
        multi_.reset(curl_multi_init());
        if (!multi_) throw Error(ErrorCode::Internal, "libcurl cannot start a transfer");
    }

    ~HttpTransport() override {
        try {
            reply_.reset();
            listener_.reset();
            finish_notices();
            if (session_.empty()) return;
            notices_.push_back(start("DELETE", {.headers = session_headers_.value_or(Headers{})}));
            finish_notices();
        } catch (const std::exception&) {
            // The server lets the session expire.
        }
    }

    void request(const Outgoing& message) override {
        settle();
        // A server may close this stream at any time. One that has none has said so with a status.
        if (listener_ && listener_->end && listener_->is_stream()) listen();
        request_ = message;
        redirects_ = 0;
        resumed_ = false;
        reply_ = start("POST", request_);
    }

    void settle() override {
        reply_.reset();
        pause_.reset();
    }

    void notify(const Outgoing& message) override { notices_.push_back(start("POST", message)); }

    void open_session(const Headers& headers) override {
        session_headers_ = headers;
        session_ = offered_session_;
        if (!session_.empty()) listen();
    }

    Arrivals receive(milliseconds wait) override {
        if (pause_) {
            // A server that closes each stream at once and asks for no pause is not asked again in a tight loop.
            const double left = static_cast<double>(std::max(reply_->stream.retry(), 20ms).count()) - pause_->ms();
            if (left <= 0) resume();
            wait = std::clamp(milliseconds(static_cast<long>(left) + 1), 0ms, wait);
        }
        advance(wait);
        Arrivals arrivals;
        if (listener_) arrivals.messages = std::exchange(listener_->events, {});
        if (!reply_ || pause_) return arrivals;

        if (!session_headers_) offered_session_ = reply_->curl.header("Mcp-Session-Id");
        for (std::string& event : std::exchange(reply_->events, {})) arrivals.messages.push_back(std::move(event));
        if (reply_->end) arrivals.fault = conclude(*reply_, arrivals.messages);
        return arrivals;
    }

    bool delivered() const override {
        return notices_.empty() && (!listener_ || listener_->end || listener_->curl.status() != 0);
    }

private:
    std::unique_ptr<Exchange> start(const char* verb, const Outgoing& message) {
        Headers headers = message.headers;
        headers["Accept"] =
            std::string_view(verb) == "GET" ? "text/event-stream" : "application/json, text/event-stream";
        if (!message.text.empty()) headers["Content-Type"] = "application/json";
        if (!session_.empty()) headers["Mcp-Session-Id"] = session_;
        headers.insert(own_headers_.begin(), own_headers_.end());
        return std::make_unique<Exchange>(multi_.get(), url_, verb, message.text, headers);
    }

    // Some servers put their own requests on this stream, even those that a call waits for.
    void listen() { listener_ = start("GET", {.headers = *session_headers_}); }

    void resume() {
        EventStream stream = std::move(reply_->stream);
        stream.reconnect();
        Headers headers = *session_headers_;
        headers["Last-Event-ID"] = stream.last_id();
        settle();
        reply_ = start("GET", {.headers = headers});
        reply_->stream = std::move(stream);
        resumed_ = true;
    }

    void advance(milliseconds wait) {
        curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(wait.count()), nullptr);
        int count = 0;
        curl_multi_perform(multi_.get(), &count);
        while (const CURLMsg* done = curl_multi_info_read(multi_.get(), &count)) {
            void* exchange = nullptr;
            curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &exchange);
            static_cast<Exchange*>(exchange)->end = done->data.result;
        }
        notices_.remove_if([](const auto& notice) { return notice->end.has_value(); });
    }

    void finish_notices() {
        for (const Stopwatch watch; !notices_.empty() && watch.ms() < closing_ms;) advance(50ms);
    }

    // Decides what follows the end of the request's response.
    std::optional<Fault> conclude(Exchange& reply, std::vector<std::string>& messages) {
        const CURLcode code = *reply.end;
        if (code == CURLE_WRITE_ERROR) return Fault{Fault::Kind::Request, too_large};
        if (reply.is_stream() && session_headers_ && !reply.stream.last_id().empty()) {
            pause_.emplace();
            return std::nullopt;
        }
        if (code != CURLE_OK) return failure(fmt::format("failed at {}: {}", origin_, reply.curl.explain(code)));
        if (const std::string target = reply.redirect(); !target.empty() && !resumed_) return follow(target);
        if (!is_success(reply.curl.status())) return refusal(reply);

        // Some servers leave out the blank line after the last event.
        for (std::string& event : reply.stream.push("\n\n")) messages.push_back(std::move(event));
        if (!trim(reply.body).empty()) messages.push_back(std::move(reply.body));
        return failure(fmt::format("ended its response (HTTP {}) without a reply", reply.curl.status()));
    }

    // The headers and the arguments are meant for one origin, so nothing goes to another.
    std::optional<Fault> follow(const std::string& target) {
        const std::string origin = parse_url(target).value_or(Url{"another scheme"}).origin;
        if (origin != origin_) {
            return failure(
                fmt::format("redirects from {} to {}; if you trust that, give it as the URL", origin_, origin));
        }
        if (++redirects_ > most_redirects) return failure("redirects without end");
        url_ = target;
        reply_ = start("POST", request_);
        return std::nullopt;
    }

    Fault refusal(const Exchange& reply) {
        const long status = reply.curl.status();
        // The specification says 404. Servers that follow the TypeScript SDK's example say 400.
        if (!session_.empty() && (status == 404 || (status == 400 && contains(lower_case(reply.body), "session")))) {
            session_.clear();
            return {resumed_ ? Fault::Kind::Lost : Fault::Kind::Unsent, "has ended the session"};
        }
        const char* advice = "";
        if (status == 401 || status == 403) advice = " (give its token under \"headers\"; OAuth is not supported)";
        if (status == 404 || status == 405) advice = " (is that the URL of its Streamable HTTP endpoint, often /mcp?)";
        Fault fault = failure(fmt::format("answered HTTP {} at {}{}", status, origin_, resumed_ ? "" : advice));
        fault.body = reply.body;
        return fault;
    }

    // A session holds state, and is kept. Without one, starting again is free and finds a server that has changed.
    Fault failure(std::string cause) const {
        return {session_.empty() ? Fault::Kind::Lost : Fault::Kind::Request, std::move(cause)};
    }

    std::string url_;
    std::string origin_;
    Headers own_headers_;
    std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{nullptr, curl_multi_cleanup};

    std::string offered_session_;
    std::string session_;
    std::optional<Headers> session_headers_;  // once `initialize` has succeeded
    std::unique_ptr<Exchange> listener_;
    std::list<std::unique_ptr<Exchange>> notices_;

    Outgoing request_;
    std::unique_ptr<Exchange> reply_;
    std::optional<Stopwatch> pause_;  // since the reply's stream broke off
    bool resumed_ = false;
    int redirects_ = 0;
};

}  // namespace

std::unique_ptr<Transport> http_transport(const ServerConfig& config) {
    return std::make_unique<HttpTransport>(config);
}

}  // namespace surefoot::mcp
