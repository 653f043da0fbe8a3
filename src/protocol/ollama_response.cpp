#include "protocol/ollama_response.h"

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <utility>

#include <fmt/chrono.h>

#include "protocol/openai_response.h"

namespace surefoot::ollama {
namespace {

// Never zero, since front ends divide by it.
std::int64_t nanoseconds(double ms) { return std::max<std::int64_t>(1, static_cast<std::int64_t>(ms * 1e6)); }

// `said` is all of a reply, or what is new in it, which has `earlier_calls` before it.
Json response_of(const ResponseShape& shape, const Reply::Choice& said, std::size_t earlier_calls = 0) {
    Json response{{"model", shape.model}, {"created_at", rfc3339(std::time(nullptr))}};
    const bool chat = shape.endpoint == Endpoint::Chat;
    Json content = chat ? Json{{"role", "assistant"}, {"content", said.text}} : Json{{"response", said.text}};
    if (!said.reasoning.empty()) content["thinking"] = said.reasoning;
    for (const CallPart& call : said.calls) {
        const Json function{{"index", earlier_calls++},
                            {"name", call.name},
                            {"arguments", parse_json(call.arguments, "the call's arguments")}};
        content["tool_calls"].push_back({{"id", call.id}, {"function", function}});
    }
    response.update(chat ? Json{{"message", std::move(content)}} : content);
    for (const Generated& token : said.tokens) {
        if (shape.vocabulary && !shape.vocabulary->is_end(token.token))
            response["logprobs"].push_back(openai::logprob_json(token, *shape.vocabulary));
    }
    response["done"] = false;
    return response;
}

std::string line_of(const Json& value) { return dump_compact(value) + "\n"; }

class LineWriter final : public ReplyWriter {
public:
    explicit LineWriter(ResponseShape shape) : shape_(std::move(shape)) {}

    std::string_view stream_type() const override { return "application/x-ndjson"; }

    // A call is sent in one piece, once it has ended.
    std::string events(const ReplyEvents& events, const Reply& reply) override {
        Reply::Choice news;
        for (const ReplyEvent& event : events) {
            if (const auto* more = event.as<ReasoningDelta>()) news.reasoning += more->text;
            if (const auto* more = event.as<TextDelta>()) news.text += more->text;
            if (const auto* more = event.as<TokensDelta>(); more != nullptr && shape_.vocabulary)
                news.tokens = more->tokens;
        }
        const std::vector<CallPart>& calls = reply.first().calls;
        const std::size_t earlier = std::exchange(calls_sent_, calls.size());
        news.calls.assign(calls.begin() + static_cast<std::ptrdiff_t>(earlier), calls.end());
        if (news.reasoning.empty() && news.text.empty() && news.calls.empty() && news.tokens.empty()) return {};
        return line_of(response_of(shape_, news, earlier));
    }

    // Clients parse every line, even a blank one.
    std::string keep_alive() override { return line_of(response_of(shape_, {})); }
    std::string closing(const Reply& reply) override { return line_of(ended(response_of(shape_, {}), reply)); }
    std::string failure(const Error& error, const Reply& /*reply*/) override { return line_of(error_json(error)); }
    Json whole(const Reply& reply) override { return ended(response_of(shape_, reply.first()), reply); }

private:
    Json ended(Json response, const Reply& reply) const {
        const Usage usage = reply.usage();
        const Timings timings = reply.timings();
        response.update({{"done", true},
                         {"done_reason", reply.complete() ? "stop" : "length"},
                         {"total_duration", nanoseconds(shape_.since_arrival.ms())},
                         {"load_duration", nanoseconds(shape_.load_ms)},
                         {"prompt_eval_count", usage.prompt_tokens},
                         {"prompt_eval_cached_count", usage.cached_tokens},
                         {"prompt_eval_duration", nanoseconds(timings.prompt_ms)},
                         {"eval_count", usage.completion_tokens},
                         {"eval_duration", nanoseconds(timings.predicted_ms)}});
        openai::add_finish_details(response, reply.first());
        return response;
    }

    ResponseShape shape_;
    std::size_t calls_sent_ = 0;
};

}  // namespace

std::unique_ptr<ReplyWriter> line_writer(ResponseShape shape) { return std::make_unique<LineWriter>(std::move(shape)); }

Json empty_response(const ResponseShape& shape, std::string_view done_reason) {
    Json response = response_of(shape, {});
    response.update({{"done", true}, {"done_reason", done_reason}});
    return response;
}

Json error_json(const Error& error) {
    const std::string message =
        error.worded({{"stop", "options.stop"}, {"continue_final_message", "a last message of the assistant's"}})
            .what();
    return {{"error", error.overflow() ? "the input length exceeds the context length: " + message : message}};
}

std::string rfc3339(std::time_t time) { return fmt::format("{:%FT%TZ}", fmt::gmtime(time)); }

}  // namespace surefoot::ollama
