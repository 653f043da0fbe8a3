// surefoot_request: an Exchange that is read with time-outs, in chunks or whole.
#include <algorithm>
#include <atomic>
#include <deque>
#include <exception>
#include <mutex>
#include <utility>

#include "base/json.h"
#include "capi/engine.h"
#include "capi/handle.h"
#include "capi/processor.h"
#include "protocol/openai_exchange.h"

using namespace surefoot;
using namespace surefoot::capi;
using openai::Endpoint;

namespace {

// Stands between the engine's thread and a processor, whose request may be freed at any time.
class ProcessorGate {
public:
    explicit ProcessorGate(Processor processor) : processor_(processor) {}

    void call(std::span<float> logits, TokenSpan tokens) {
        const std::scoped_lock lock(calling_);
        if (closed_) throw Error(ErrorCode::Internal, "the logits processor is gone");
        try {
            const InCallback inside(InCallback::Kind::Processor);
            processor_(logits, tokens);
        } catch (const Failure& failure) {
            failure_ = failure;
            failed_ = closed_ = true;
            throw;
        }
    }

    void close() {
        closed_ = true;
        if (InCallback::current() == InCallback::Kind::None) const std::scoped_lock wait(calling_);
    }

    // The engine knows only Error, so the failure comes this way.
    void throw_if_failed() const {
        if (failed_ && failure_) throw Failure(*failure_);
    }

private:
    Processor processor_;
    std::mutex calling_;
    std::atomic<bool> closed_ = false;
    std::atomic<bool> failed_ = false;
    std::optional<Failure> failure_;  // written once, before failed_
};

bool was_cancelled(const Reply::Choice& choice) {
    return choice.finished && choice.finished->reason == Finish::Cancelled;
}

}  // namespace

struct surefoot_request final : Handle {
    surefoot_request(std::shared_ptr<Service> given, Endpoint endpoint, const Json& body, Processor processor)
        : service(std::move(given)),
          gate(std::make_shared<ProcessorGate>(processor)),
          call(openai::start(*service, endpoint, body, processor.function != nullptr ? hooks() : Hooks{})) {}

    Hooks hooks() const {
        return {.processor = [gate = gate](std::span<float> logits, TokenSpan tokens) { gate->call(logits, tokens); }};
    }

    std::optional<std::vector<Json>> next() {
        try {
            return call.next();
        } catch (const Error&) {
            gate->throw_if_failed();
            throw;
        }
    }

    // Takes in one step, or learns that there are no more.
    void receive(Deadline deadline) {
        if (deadline && !call.exchange.wait_until(*deadline))
            throw Failure(SUREFOOT_TIMED_OUT, "the request is still running; wait for it again");
        try {
            const std::optional<std::vector<Json>> more = next();
            ended = !more;
            if (std::ranges::any_of(call.exchange.reply().choices(), was_cancelled))
                throw Failure(SUREFOOT_CANCELLED, "the request was cancelled");
            if (ended) return;
            for (const Json& chunk : *more) chunks.push_back(dump_compact(chunk));
        } catch (...) {
            failure = std::current_exception();
            ended = true;
            call.exchange.cancel();  // for the other choices
        }
    }

    std::shared_ptr<Service> service;
    std::shared_ptr<ProcessorGate> gate;
    openai::JsonExchange call;
    std::deque<std::string> chunks;
    bool ended = false;
    std::exception_ptr failure;
};

namespace {

surefoot_status start(surefoot_engine* engine, Endpoint endpoint, const char* body_json,
                      const surefoot_request_options* options, surefoot_request** request) {
    return guarded(
        [&] {
            auto service = service_of(engine);
            required(request, "request");
            const auto given = read_struct(options, "options");
            *request = new surefoot_request(std::move(service), endpoint, required_json(body_json, "body_json"),
                                            {given.processor, given.processor_user});
        },
        request);
}

}  // namespace

surefoot_status surefoot_request_chat(surefoot_engine* engine, const char* body_json,
                                      const surefoot_request_options* options, surefoot_request** request) {
    return start(engine, Endpoint::Chat, body_json, options, request);
}

surefoot_status surefoot_request_completion(surefoot_engine* engine, const char* body_json,
                                            const surefoot_request_options* options, surefoot_request** request) {
    return start(engine, Endpoint::Completion, body_json, options, request);
}

surefoot_status surefoot_request_next(surefoot_request* request, int32_t timeout_ms, char** chunk_json) {
    return guarded(
        [&] {
            require_may_wait("waiting for a request");
            const Use self(request, "request");
            required(chunk_json, "chunk_json");
            const Deadline deadline = deadline_after(timeout_ms);
            while (self->chunks.empty() && !self->ended) self->receive(deadline);
            if (!self->chunks.empty()) {
                *chunk_json = hand_out(self->chunks.front());
                self->chunks.pop_front();
            } else if (self->failure) {
                std::rethrow_exception(self->failure);
            }
        },
        chunk_json);
}

surefoot_status surefoot_request_response(surefoot_request* request, int32_t timeout_ms, char** response_json) {
    return guarded(
        [&] {
            require_may_wait("waiting for a request");
            const Use self(request, "request");
            required(response_json, "response_json");
            const Deadline deadline = deadline_after(timeout_ms);
            while (!self->ended) self->receive(deadline);
            if (self->failure) std::rethrow_exception(self->failure);
            *response_json = hand_out(dump_compact(self->call.response()));
        },
        response_json);
}

void surefoot_request_cancel(surefoot_request* request) {
    if (request != nullptr && !in_forked_child()) request->call.exchange.cancel();
}

void surefoot_request_free(surefoot_request* request) {
    if (request == nullptr || in_forked_child()) return;
    request->call.exchange.cancel();
    request->gate->close();
    Handle::release(request);
}
