// The transport, over real sockets on loopback. The expected bytes are those of RFC 9112.
#include "server/listener.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <list>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace surefoot::server {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Peer {
public:
    explicit Peer(int port, std::string_view bytes = {}) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
        const int window = 16 << 10;
        setsockopt(socket_, SOL_SOCKET, SO_RCVBUF, &window, sizeof window);
        const sockaddr_in address{AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
        EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
        send(bytes);
    }
    Peer(const Peer&) = delete;
    Peer& operator=(const Peer&) = delete;
    ~Peer() { close(socket_); }

    void send(std::string_view bytes) const {
        while (!bytes.empty()) {
            const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
            if (sent <= 0) return;
            bytes.remove_prefix(static_cast<std::size_t>(sent));
        }
    }

    // What comes up to `end`, or until the server closes.
    std::string read(std::string_view end = {}) const {
        std::string text;
        for (char byte = 0; (end.empty() || !text.ends_with(end)) && recv(socket_, &byte, 1, 0) == 1;) text += byte;
        return text;
    }

private:
    int socket_;
};

std::string post(const std::string& body, const std::string& headers = "Connection: close\r\n") {
    return "POST /echo HTTP/1.1\r\n" + headers + "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
}

constexpr std::string_view health = "GET /health HTTP/1.1\r\nConnection: close\r\n\r\n";

// Echoes a body in angle brackets, unless a test gives it something else to do.
class Listening : public testing::Test, public HttpHandler {
public:
    std::optional<HttpResponse> screen(const HttpRequest& request) override {
        if (request.path == "/health") return HttpResponse{.body = "<ok>"};
        return std::nullopt;
    }
    HttpResponse refusal(const HttpRequest& /*request*/, int status, const Error& error) override {
        return {.status = status, .body = error.what()};
    }
    void handle(HttpRequest& request, Responder& responder) override { route(request, responder); }

protected:
    int start() {
        listener = std::make_unique<Listener>("127.0.0.1", 0, limits);
        thread = std::thread([this] { listener->run(*this); });
        return listener->port();
    }

    void TearDown() override {
        listener->stop_when_idle();
        if (thread.joinable()) thread.join();
    }

    HttpLimits limits;
    std::function<void(HttpRequest&, Responder&)> route = [](HttpRequest& request, Responder& responder) {
        responder.send({.body = "<" + request.body + ">"});
    };
    std::promise<void> entered;
    std::promise<void> released;
    std::promise<void> left;
    std::unique_ptr<Listener> listener;
    std::thread thread;
};

TEST_F(Listening, AnswersPipelinedRequestsInOrderOnOneConnection) {
    const Peer peer(start(), post("one", "") + post("two", "") + post("three"));
    EXPECT_THAT(peer.read("<one>"), AllOf(StartsWith("HTTP/1.1 200 OK\r\n"), HasSubstr("Content-Length: 5\r\n")));
    EXPECT_THAT(peer.read("<two>"), StartsWith("HTTP/1.1 200 OK\r\n"));
    EXPECT_THAT(peer.read(), AllOf(HasSubstr("Connection: close\r\n"), EndsWith("\r\n\r\n<three>")));
}

TEST_F(Listening, ReadsAChunkedBodyAfterSayingContinue) {
    const Peer peer(start(),
                    "POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\nExpect: 100-continue\r\n"
                    "Connection: close\r\n\r\n");
    EXPECT_EQ(peer.read("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
    peer.send("2\r\nab\r\n1\r\nc\r\n0\r\n\r\n");
    EXPECT_THAT(peer.read(), EndsWith("<abc>"));
}

TEST_F(Listening, SendsNoBodyForHead) {
    const Peer peer(start(), "HEAD /health HTTP/1.1\r\nConnection: close\r\n\r\n");
    EXPECT_THAT(peer.read(), AllOf(HasSubstr("Content-Length: 4\r\n"), EndsWith("\r\n\r\n")));
}

TEST_F(Listening, StreamsInChunksOrUntilItClosesForHttp10) {
    route = [](HttpRequest& /*request*/, Responder& responder) {
        responder.begin({});
        for (const char* piece : {"ab", "", "0123456789"}) responder.write(piece);
        responder.end();
    };
    const int port = start();
    EXPECT_THAT(Peer(port, post("")).read(), EndsWith("\r\n\r\n2\r\nab\r\na\r\n0123456789\r\n0\r\n\r\n"));
    EXPECT_THAT(Peer(port, "GET / HTTP/1.0\r\n\r\n").read(), EndsWith("close\r\n\r\nab0123456789"));
}

TEST_F(Listening, AStreamThatBreaksOffDoesNotLookWhole) {
    route = [](HttpRequest& /*request*/, Responder& responder) {
        responder.begin({});
        throw std::bad_alloc();
    };
    EXPECT_THAT(Peer(start(), post("", "")).read(), Not(EndsWith("0\r\n\r\n")));
}

TEST_F(Listening, RefusesWhatIsNoHttpOrTooLarge) {
    limits.head_bytes = 1 << 10;
    limits.body_bytes = 1 << 20;
    const int port = start();
    const std::string large(limits.body_bytes + 1, 'x');
    const std::vector<std::pair<std::string, std::string>> cases = {
        {"\x16\x03\x01\x02 a TLS handshake\r\n\r\n", "400"},
        {"POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n", "400"},
        {"POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab", "400"},
        {"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n", "400"},
        {"GET / HTTP/1.1\r\nCookie: " + std::string(2 << 10, 'x') + "\r\n\r\n", "431"},
        {"POST / HTTP/1.1\r\nContent-Length: 999999999999\r\n\r\n", "413"},
        {post(large), "413"},
        {"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nffffffff\r\n" + large, "413"},
    };
    for (const auto& [bytes, status] : cases)
        EXPECT_THAT(Peer(port, bytes).read("\r\n"), StartsWith("HTTP/1.1 " + status)) << bytes.substr(0, 70);
    EXPECT_THAT(Peer(port, post("still")).read(), EndsWith("<still>"));
}

TEST_F(Listening, ServesHundredsOfConnectionsThatAreOpenAtOnce) {
    const int port = start();
    const std::string request = post("late");
    std::list<Peer> peers;
    for (std::size_t i = 0; i < 300; ++i) peers.emplace_back(port, request.substr(0, i % request.size()));
    EXPECT_THAT(Peer(port, health).read(), EndsWith("<ok>"));
    // The last to come is served first, so none can be waiting for an earlier one's place.
    for (; !peers.empty(); peers.pop_back()) {
        peers.back().send(request.substr((peers.size() - 1) % request.size()));
        ASSERT_THAT(peers.back().read(), EndsWith("<late>"));
    }
}

TEST_F(Listening, PastTheLimitOfConnectionsRefusesAllButScreenedRequests) {
    limits.connections = 2;
    const int port = start();
    const Peer first(port);
    const Peer second(port);
    EXPECT_THAT(Peer(port, post("")).read(), AllOf(StartsWith("HTTP/1.1 503"), HasSubstr("limit of 2 connections")));
    EXPECT_THAT(Peer(port, health).read(), EndsWith("<ok>"));
    second.send(post("mine"));
    EXPECT_THAT(second.read(), EndsWith("<mine>"));
}

TEST_F(Listening, LargeBodiesShareABudgetThatSmallOnesDoNotNeed) {
    limits.piece_bytes = 1 << 10;
    limits.all_body_bytes = 8 << 10;
    route = [this](HttpRequest& request, Responder& responder) {
        if (request.body.starts_with('h')) {
            entered.set_value();
            released.get_future().wait();
        }
        responder.send({.body = "<done>"});
    };
    const int port = start();
    const std::string large = post(std::string(4 << 10, 'x'));
    const Peer holder(port, post(std::string(8 << 10, 'h')));
    entered.get_future().wait();
    EXPECT_THAT(Peer(port, large).read(), StartsWith("HTTP/1.1 503"));
    EXPECT_THAT(Peer(port, post("small")).read(), EndsWith("<done>"));
    released.set_value();
    EXPECT_THAT(holder.read(), EndsWith("<done>"));
    EXPECT_THAT(Peer(port, large).read(), EndsWith("<done>"));
}

TEST_F(Listening, DropsAClientThatStopsSending) {
    limits.idle = limits.patience = 20ms;
    const int port = start();
    for (const char* bytes : {"", "POST /echo HT", "POST /echo HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf"})
        EXPECT_EQ(Peer(port, bytes).read(), "");
}

TEST_F(Listening, AClientThatStopsReadingCostsBoundedMemoryAndThenItsRequest) {
    limits.patience = 500ms;
    std::atomic<std::size_t> written = 0;
    route = [&](HttpRequest& /*request*/, Responder& responder) {
        responder.begin({});
        const std::string piece(64 << 10, 'x');
        for (; !responder.closed() && written < (std::size_t{256} << 20); written += piece.size())
            responder.write(piece);
        left.set_value();
    };
    const Peer peer(start(), post(""));
    left.get_future().wait();
    // The kernel's own buffer takes a few megabytes.
    EXPECT_LT(written, std::size_t{32} << 20);
}

TEST_F(Listening, TellsARequestThatItsClientHasLeft) {
    route = [this](HttpRequest& /*request*/, Responder& responder) {
        EXPECT_FALSE(responder.closed());
        entered.set_value();
        while (!responder.closed()) std::this_thread::sleep_for(1ms);
        left.set_value();
    };
    {
        const Peer peer(start(), post(""));
        entered.get_future().wait();
    }
    left.get_future().wait();
}

TEST_F(Listening, StopsOnlyWhenTheRequestsUnderWayAreAnswered) {
    route = [this](HttpRequest& /*request*/, Responder& responder) {
        entered.set_value();
        released.get_future().wait();
        responder.send({.body = "<done>"});
    };
    const int port = start();
    const Peer idle(port);
    const Peer busy(port, post(""));
    entered.get_future().wait();
    listener->stop_when_idle();
    EXPECT_THAT(Peer(port, health).read(), EndsWith("<ok>"));
    released.set_value();
    EXPECT_THAT(busy.read(), EndsWith("<done>"));
    thread.join();
}

}  // namespace
}  // namespace surefoot::server
