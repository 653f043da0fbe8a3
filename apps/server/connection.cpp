#include "server/connection.h"

#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <limits>
#include <memory>
#include <sstream>
#include <thread>

#include <fmt/core.h>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "base/log.h"

namespace surefoot::server {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Fault = boost::system::error_code;
using Socket = asio::ip::tcp::socket;

// How long a client that will be refused, or has been, may keep its socket.
constexpr std::chrono::milliseconds grace = std::chrono::seconds(2);

bool is_bad_syntax(const Fault& fault) {
    return fault.category() == Fault(http::error::bad_method).category() && fault != http::error::end_of_stream &&
           fault != http::error::partial_message;
}

// Responder's functions are called on the request's thread, and all others on the listener's.
class Connection final : public Responder, public std::enable_shared_from_this<Connection> {
public:
    Connection(Connections& all, Socket socket)
        : all_(all), socket_(std::move(socket)), deadline_(all.io), crowded_(all.open >= all.limits.connections) {
        all_.open += crowded_ ? 0 : 1;
        Fault ignored;
        socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
    }
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;

    ~Connection() override {
        all_.open -= crowded_ ? 0 : 1;
        forget_request();
    }

    void await_request() {
        if (input_.size() > 0) return read_head();
        input_.shrink_to_fit();
        expire_after(crowded_ ? grace : all_.limits.idle);
        socket_.async_wait(Socket::wait_read, [self = shared_from_this()](const Fault& fault) {
            if (!fault) self->read_head();
        });
    }

    void send(HttpResponse response) override {
        std::string bytes = head_of(response, response.body.size());
        if (request_.method != "HEAD") bytes += response.body;
        queue(bytes, true);
    }

    void begin(HttpResponse head) override {
        // HTTP/1.0 has no chunks, and ends a stream by closing.
        keep_alive_ = keep_alive_ && has_chunks_;
        queue(head_of(head, std::nullopt), false);
    }

    void write(std::string_view piece) override {
        if (piece.empty()) return;
        {
            std::unique_lock lock(mutex_);
            room_.wait(lock, [this] { return closed_ || unsent_.size() <= all_.limits.unsent_bytes; });
        }
        queue(has_chunks_ ? fmt::format("{:x}\r\n{}\r\n", piece.size(), piece) : std::string(piece), false);
    }

    void end() override { queue(has_chunks_ ? "0\r\n\r\n" : "", true); }

    bool closed() const override { return closed_; }

private:
    // A completion handler that keeps the connection alive.
    auto then(void (Connection::*next)(const Fault&)) {
        return [self = shared_from_this(), next](const Fault& fault, std::size_t /*bytes*/) { ((*self).*next)(fault); };
    }

    void read_head() {
        parser_.emplace();
        parser_->header_limit(static_cast<std::uint32_t>(all_.limits.head_bytes));
        parser_->body_limit(std::numeric_limits<std::uint64_t>::max());
        expire_after(crowded_ ? grace : all_.limits.patience);
        http::async_read_some(socket_, input_, *parser_, then(&Connection::take_head));
    }

    void take_head(const Fault& fault) {
        if (fault == http::error::header_limit) {
            return refuse(431, ErrorCode::TooLarge,
                          fmt::format("the headers are larger than {} KiB", all_.limits.head_bytes >> 10));
        }
        if (fault) return fail(fault);
        if (!parser_->is_header_done())
            return http::async_read_some(socket_, input_, *parser_, then(&Connection::take_head));

        const auto& head = parser_->get();
        const std::string target(head.target());
        request_ = {std::string(head.method_string()), percent_decoded(target.substr(0, target.find('?')))};
        for (const auto& field : head) request_.headers.emplace_back(field.name_string(), field.value());
        has_chunks_ = head.version() >= 11;
        keep_alive_ = head.keep_alive() && !crowded_;

        if (std::optional<HttpResponse> response = all_.handler->screen(request_)) {
            keep_alive_ = keep_alive_ && parser_->is_done();
            return send(std::move(*response));
        }
        if (crowded_) {
            return refuse(503, ErrorCode::Busy,
                          fmt::format("the server has its limit of {} connections open; try again later",
                                      all_.limits.connections));
        }
        if (parser_->content_length().value_or(0) > all_.limits.body_bytes) return refuse_size();
        under_way_ = true;
        ++all_.under_way;
        if (has_chunks_ && boost::beast::iequals(head[http::field::expect], "100-continue")) {
            static constexpr std::string_view go_on = "HTTP/1.1 100 Continue\r\n\r\n";
            return asio::async_write(socket_, asio::buffer(go_on), then(&Connection::take_body));
        }
        take_body({});
    }

    void take_body(const Fault& fault) {
        if (fault) return fail(fault);
        const HttpLimits& limits = all_.limits;
        const std::size_t size = parser_->get().body().size();
        if (size > limits.body_bytes) return refuse_size();
        // The first piece is free, so that large requests cannot crowd out ordinary ones.
        if (const std::size_t whole_pieces = size - size % limits.piece_bytes; whole_pieces > counted_bytes_) {
            all_.body_bytes += whole_pieces - std::exchange(counted_bytes_, whole_pieces);
            if (all_.body_bytes > limits.all_body_bytes)
                return refuse(503, ErrorCode::Busy, "the server holds too many large requests; try again later");
            expire_after(limits.patience);
        }
        if (parser_->is_done()) return dispatch();
        // Beast reads no more than the buffer has room for.
        input_.reserve(limits.piece_bytes);
        http::async_read_some(socket_, input_, *parser_, then(&Connection::take_body));
    }

    void fail(const Fault& fault) {
        if (!is_bad_syntax(fault)) return close();
        refuse(400, ErrorCode::InvalidInput, "the request is not valid HTTP/1.1: " + fault.message());
    }

    void refuse_size() {
        refuse(413, ErrorCode::TooLarge, fmt::format("the body is larger than {} MiB", all_.limits.body_bytes >> 20));
    }

    void refuse(int status, ErrorCode code, const std::string& message) {
        keep_alive_ = false;
        parser_.reset();
        send(all_.handler->refusal(request_, status, {code, message}));
    }

    void dispatch() {
        request_.body = std::move(parser_->get().body());
        parser_.reset();
        disarm();
        try {
            const std::scoped_lock lock(all_.mutex);
            std::thread([self = shared_from_this()]() mutable { handle(std::move(self)); }).detach();
            ++all_.threads;
        } catch (const std::system_error&) {
            return refuse(503, ErrorCode::Busy, current_error().message().text());
        }
        handling_ = true;
        watch(requests_);
    }

    static void handle(std::shared_ptr<Connection> self) {
        Connections& all = self->all_;
        try {
            all.handler->handle(self->request_, *self);
        } catch (...) {
            log(LogLevel::Warning, "a request was dropped: " + current_error().message());
        }
        // The last reference goes on the listener's thread.
        asio::post(all.io, [connection = std::move(self)] { connection->take_back(); });
        const std::scoped_lock lock(all.mutex);
        --all.threads;
        all.thread_ended.notify_all();
    }

    void take_back() {
        handling_ = false;
        // A response without an end must not pass for a whole one.
        if (!answered_) close();
        flush();
    }

    // Notices a client that leaves while its request is handled.
    void watch(std::size_t request) {
        socket_.async_wait(Socket::wait_read, [self = shared_from_this(), request](const Fault& fault) {
            if (fault || request != self->requests_) return;
            char byte = 0;
            const ssize_t got = recv(self->socket_.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT);
            if (got < 0 && (errno == EAGAIN || errno == EINTR)) return self->watch(request);
            if (got <= 0) self->close();
        });
    }

    std::string head_of(const HttpResponse& response, std::optional<std::size_t> length) const {
        http::response_header<> head;
        head.result(static_cast<unsigned>(response.status));
        for (const auto& [name, value] : response.headers) head.insert(name, value);
        if (length && response.status != 204) head.set(http::field::content_length, std::to_string(*length));
        if (!length && has_chunks_) head.set(http::field::transfer_encoding, "chunked");
        head.set(http::field::connection, keep_alive_ ? "keep-alive" : "close");
        std::ostringstream text;
        text << head;
        return text.str();
    }

    void queue(std::string_view bytes, bool last) {
        const std::scoped_lock lock(mutex_);
        if (closed_) return;
        unsent_ += bytes;
        answered_ = last;
        asio::post(all_.io, [self = shared_from_this()] { self->flush(); });
    }

    void flush() {
        if (writing_ || closed_) return;
        bool answered = false;
        if (sent_ == sending_.size()) {
            const std::scoped_lock lock(mutex_);
            sending_ = std::exchange(unsent_, {});
            sent_ = 0;
            answered = answered_;
            room_.notify_all();
        }
        if (sending_.empty()) {
            if (answered && !handling_) finish_request();
            return;
        }
        const std::size_t size = std::min(sending_.size() - sent_, all_.limits.piece_bytes);
        writing_ = true;
        expire_after(all_.limits.patience);
        asio::async_write(socket_, asio::buffer(&sending_[std::exchange(sent_, sent_ + size)], size),
                          then(&Connection::take_written));
    }

    void take_written(const Fault& fault) {
        writing_ = false;
        if (fault) return close();
        disarm();
        flush();
    }

    void finish_request() {
        forget_request();
        if (keep_alive_) return await_request();
        // Closing on unread bytes would reset the connection, and the client could lose the response.
        Fault ignored;
        socket_.shutdown(Socket::shutdown_send, ignored);
        expire_after(grace);
        discard({});
    }

    void discard(const Fault& fault) {
        if (fault) return close();
        input_.clear();
        socket_.async_read_some(input_.prepare(all_.limits.piece_bytes), then(&Connection::discard));
    }

    void forget_request() noexcept {
        ++requests_;
        answered_ = false;
        parser_.reset();
        std::exchange(request_, {});
        all_.body_bytes -= std::exchange(counted_bytes_, 0);
        all_.under_way -= std::exchange(under_way_, false) ? 1 : 0;
        all_.stop_if_idle();
    }

    void expire_after(std::chrono::milliseconds time) {
        deadline_.expires_after(time);
        deadline_.async_wait([weak = weak_from_this()](const Fault& /*fault*/) {
            const auto self = weak.lock();
            if (self && self->deadline_.expiry() <= std::chrono::steady_clock::now()) self->close();
        });
    }

    void disarm() { deadline_.expires_at(std::chrono::steady_clock::time_point::max()); }

    void close() {
        Fault ignored;
        socket_.close(ignored);
        const std::scoped_lock lock(mutex_);
        closed_ = true;
        room_.notify_all();
    }

    Connections& all_;
    Socket socket_;
    asio::steady_timer deadline_;
    bool crowded_;
    boost::beast::flat_buffer input_{all_.limits.head_bytes + all_.limits.piece_bytes};
    std::optional<http::request_parser<http::string_body>> parser_;
    std::size_t requests_ = 0;       // that have ended
    std::size_t counted_bytes_ = 0;  // in Connections::body_bytes
    bool under_way_ = false;
    bool handling_ = false;
    std::string sending_;
    std::size_t sent_ = 0;
    bool writing_ = false;

    // The request's thread has these while `handling_`.
    HttpRequest request_;
    bool has_chunks_ = false;
    bool keep_alive_ = false;

    std::mutex mutex_;
    std::condition_variable room_;
    std::string unsent_;
    bool answered_ = false;  // the response's last byte has been queued
    std::atomic<bool> closed_ = false;
};

}  // namespace

void serve_connection(Connections& all, asio::ip::tcp::socket socket) {
    std::make_shared<Connection>(all, std::move(socket))->await_request();
}

}  // namespace surefoot::server
