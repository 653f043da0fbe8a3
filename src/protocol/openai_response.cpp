#include "protocol/openai_response.h"

#include <cmath>
#include <ctime>
#include <span>
#include <utility>

#include <fmt/core.h>

#include "base/json.h"
#include "base/random.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "base/utf8.h"
#include "engine/field_details.h"
#include "protocol/openai_messages.h"

namespace surefoot::openai {
namespace {

// JSON has no infinity, and OpenAI writes this for it.
double finite(float logprob) { return std::isfinite(logprob) ? logprob : -9999.0; }

Json usage_json(const Usage& usage) {
    return {{"prompt_tokens", usage.prompt_tokens},
            {"completion_tokens", usage.completion_tokens},
            {"total_tokens", usage.prompt_tokens + usage.completion_tokens},
            {"prompt_tokens_details", {{"cached_tokens", usage.cached_tokens}}}};
}

// As vLLM writes them: for each token but the first, an object of it and its alternatives by their ids.
Json prompt_logprobs_json(const std::vector<Generated>& prompt, const Vocabulary& vocabulary) {
    Json list = Json::array();
    for (const Generated& token : prompt) {
        Json& entries = list.emplace_back();
        if (std::isnan(token.logprob)) continue;
        const auto add = [&](Token each, float logprob, std::size_t rank) {
            entries.emplace(std::to_string(each), Json{{"logprob", finite(logprob)},
                                                       {"rank", rank},
                                                       {"decoded_token", to_valid_utf8(vocabulary.piece(each))}});
        };
        add(token.token, token.logprob, token.rank);
        std::size_t rank = 0;
        for (const ScoredToken& other : token.alternatives) add(other.token, other.score, ++rank);
    }
    return list;
}

// A character that is split between tokens goes with the one that completes it.
Json trace_json(const std::vector<Generated>& tokens, const Vocabulary& vocabulary, Utf8Stream& stream) {
    Json trace = Json::array();
    for (const Generated& token : tokens) {
        if (!vocabulary.is_end(token.token))
            trace.push_back({{"text", stream.push(vocabulary.piece(token.token))}, {"origin", name_of(token.origin)}});
    }
    return trace;
}

Json finish_reason(const Reply::Choice& choice) {
    if (!choice.finished) return nullptr;
    if (!choice.complete()) return "length";
    return choice.calls.empty() ? "stop" : "tool_calls";
}

Json message_json(const Reply::Choice& choice) {
    Json message{{"role", "assistant"}, {"content", choice.text}};
    if (choice.text.empty() && !choice.calls.empty()) message["content"] = nullptr;
    if (!choice.reasoning.empty()) message["reasoning_content"] = choice.reasoning;
    for (const CallPart& call : choice.calls) message["tool_calls"].push_back(json_of(call));
    return message;
}

Json call_delta(std::size_t index, const Json& fields) {
    Json call{{"index", index}};
    call.update(fields);
    return {{"tool_calls", Json::array({std::move(call)})}};
}

// Clients know a full context by this sentence, and some read the numbers in it. LangChain looks for the code in the
// message instead. Our own message ends in the cure.
std::string message_of(const Error& error) {
    const std::string_view own = error.what();
    if (!error.overflow()) return std::string(own);
    const Overflow& overflow = *error.overflow();
    return fmt::format(
        "This model's maximum context length is {} tokens. However, your messages resulted in {}{} tokens. Please {}. "
        "(context_length_exceeded)",
        overflow.context_tokens, overflow.at_least ? "at least " : "", overflow.prompt_tokens,
        trim(own.substr(own.find(';') + 1)));
}

}  // namespace

Json timings_json(const Timings& timings) {
    const auto rounded = [](double value) { return std::round(value * 1000) / 1000; };
    const auto rate = [&](std::size_t count, double ms) { return rounded(per_second(count, ms)); };
    return {{"prompt_n", timings.prompt_n},
            {"cache_n", timings.cache_n},
            {"prompt_ms", rounded(timings.prompt_ms)},
            {"prompt_per_second", rate(timings.prompt_n, timings.prompt_ms)},
            {"predicted_n", timings.predicted_n},
            {"predicted_ms", rounded(timings.predicted_ms)},
            {"predicted_per_second", rate(timings.predicted_n, timings.predicted_ms)},
            {"draft_n", timings.draft_n},
            {"draft_n_accepted", timings.draft_n_accepted},
            {"forced_n", timings.forced_n},
            {"steps", timings.steps}};
}

void add_finish_details(Json& entry, const Reply::Choice& choice) {
    if (!choice.finished) return;
    if (choice.finished->cut) entry["cut_reason"] = name_of(*choice.finished->cut);
    if (choice.finished->fields) entry["fields"] = surefoot::json_of(*choice.finished->fields);
}

Json logprob_json(const Generated& token, const Vocabulary& vocabulary) {
    const auto entry_of = [&](Token each, float logprob) {
        const std::string& piece = vocabulary.piece(each);
        return Json{{"token", to_valid_utf8(piece)},
                    {"logprob", finite(logprob)},
                    {"bytes", std::vector<unsigned char>(piece.begin(), piece.end())}};
    };
    Json entry = entry_of(token.token, token.logprob);
    Json& others = entry["top_logprobs"] = Json::array();
    for (const ScoredToken& other : token.alternatives) others.push_back(entry_of(other.token, other.score));
    return entry;
}

ResponseWriter::ResponseWriter(ResponseShape shape, std::shared_ptr<const Vocabulary> vocabulary)
    : shape_(std::move(shape)),
      vocabulary_(std::move(vocabulary)),
      id_(random_bits()),
      created_(std::time(nullptr)),
      sent_(shape_.echoes.size()) {}

std::vector<Json> ResponseWriter::chunks(const ReplyEvents& events, const Reply& reply) {
    if (events.empty()) return {};
    const std::size_t index = events.front().choice;
    Sent& sent = sent_.at(index);
    std::string text = sent.begun ? "" : shape_.echoes[index];
    TokensDelta tokens;
    for (const ReplyEvent& event : events) {
        if (const auto* more = event.as<TextDelta>()) text += more->text;
        if (const auto* more = event.as<TokensDelta>(); more != nullptr && (shape_.logprobs || shape_.wanted.trace))
            tokens = *more;
    }

    const bool chat = shape_.endpoint == Endpoint::Chat;
    std::vector<Json> parts = chat ? chat_deltas(events, sent.begun) : std::vector<Json>(1, text);
    std::vector<Json> result;
    for (Json& part : parts) {
        const bool last = &part == &parts.back();
        result.push_back(envelope(
            true,
            Json::array({{{"index", index},
                          {chat ? "delta" : "text", std::move(part)},
                          {"logprobs", last ? logprobs_of(tokens, shape_.echoes[index], sent.token_bytes) : Json()},
                          {"finish_reason", last ? finish_reason(reply.choices()[index]) : Json()}}})));
    }
    if (!result.empty()) add_finish_details(result.back()["choices"][0], reply.choices()[index]);
    if (shape_.wanted.trace)
        result.back()["choices"][0]["trace"] = trace_json(tokens.tokens, *vocabulary_, sent.traced);
    sent.begun = true;
    if (reply.finished()) {
        if (shape_.wanted.include_usage)
            result.emplace_back(envelope(true, Json::array()))["usage"] = usage_json(reply.usage());
        result.back()["timings"] = timings_json(reply.timings());
    }
    return result;
}

std::vector<Json> ResponseWriter::chat_deltas(const ReplyEvents& events, bool begun) const {
    std::vector<Json> deltas;
    if (!begun) deltas.push_back({{"role", "assistant"}, {"content", shape_.may_call ? Json() : Json("")}});
    for (const ReplyEvent& event : events) {
        if (const auto* more = event.as<ReasoningDelta>()) deltas.push_back({{"reasoning_content", more->text}});
        if (const auto* more = event.as<TextDelta>()) deltas.push_back({{"content", more->text}});
        if (const auto* call = event.as<CallStart>())
            deltas.push_back(call_delta(call->index, json_of(CallPart{.id = call->id, .name = call->name})));
        if (const auto* more = event.as<ArgumentsDelta>())
            deltas.push_back(call_delta(more->index, {{"function", {{"arguments", more->text}}}}));
        if (event.as<Finished>() != nullptr) deltas.push_back(Json::object());
    }
    if (deltas.empty() && (shape_.logprobs || shape_.wanted.trace)) deltas.push_back(Json::object());
    return deltas;
}

Json ResponseWriter::whole(const Reply& reply) const {
    const bool chat = shape_.endpoint == Endpoint::Chat;
    Json choices = Json::array();
    for (const Reply::Choice& choice : reply.choices()) {
        const std::size_t index = choices.size();
        std::size_t offset = 0;
        choices.push_back(
            {{"index", index},
             {chat ? "message" : "text", chat ? message_json(choice) : Json(shape_.echoes[index] + choice.text)},
             {"logprobs", logprobs_of({choice.tokens, choice.prompt}, shape_.echoes[index], offset)},
             {"finish_reason", finish_reason(choice)}});
        add_finish_details(choices.back(), choice);
        if (Utf8Stream stream; shape_.wanted.trace)
            choices.back()["trace"] = trace_json(choice.tokens, *vocabulary_, stream);
        if (shape_.wanted.prompt_logprobs && !chat)
            choices.back()["prompt_logprobs"] = prompt_logprobs_json(choice.prompt, *vocabulary_);
    }
    Json response = envelope(false, std::move(choices));
    if (shape_.wanted.prompt_logprobs && chat)
        response["prompt_logprobs"] = prompt_logprobs_json(reply.first().prompt, *vocabulary_);
    response["usage"] = usage_json(reply.usage());
    response["timings"] = timings_json(reply.timings());
    return response;
}

Json ResponseWriter::logprobs_of(const TokensDelta& tokens, const std::string& echo, std::size_t& offset) const {
    if (!shape_.logprobs) return nullptr;
    const auto text_of = [this](Token token) { return to_valid_utf8(vocabulary_->piece(token)); };
    const Json none = Json::array();
    const bool chat = shape_.endpoint == Endpoint::Chat;
    Json result = chat
                      ? Json{{"content", none}}
                      : Json{{"tokens", none}, {"token_logprobs", none}, {"top_logprobs", none}, {"text_offset", none}};
    const auto add = [&](const Generated& token, std::size_t bytes) {
        if (chat) return result["content"].push_back(logprob_json(token, *vocabulary_));
        Json others = Json::object();
        for (const ScoredToken& other : token.alternatives) others.emplace(text_of(other.token), finite(other.score));
        const bool is_first = std::isnan(token.logprob);
        result["tokens"].push_back(text_of(token.token));
        result["token_logprobs"].push_back(is_first ? Json() : Json(finite(token.logprob)));
        result["top_logprobs"].push_back(is_first ? Json() : std::move(others));
        result["text_offset"].push_back(std::exchange(offset, offset + bytes));
    };
    for (const Generated& token : std::span(tokens.prompt).first(echo.empty() ? 0 : tokens.prompt.size())) {
        // The echo lacks what the tokenizer has put in front of it.
        std::string_view piece = vocabulary_->piece(token.token);
        if (offset == 0 && !echo.starts_with(piece)) piece = echo.starts_with(trim_left(piece)) ? trim_left(piece) : "";
        add(token, piece.size());
    }
    for (const Generated& token : tokens.tokens) {
        if (!vocabulary_->is_end(token.token)) add(token, vocabulary_->piece(token.token).size());
    }
    return result;
}

Json ResponseWriter::envelope(bool chunk, Json choices) const {
    const bool chat = shape_.endpoint == Endpoint::Chat;
    const char* chat_object = chunk ? "chat.completion.chunk" : "chat.completion";
    return {{"id", fmt::format("{}-{:016x}", chat ? "chatcmpl" : "cmpl", id_)},
            {"object", chat ? chat_object : "text_completion"},
            {"created", created_},
            {"model", shape_.model},
            {"choices", std::move(choices)}};
}

Json error_json(const Error& error) {
    const char* type = "invalid_request_error";
    if (error.code() == ErrorCode::Busy) type = "rate_limit_error";
    if (error.code() == ErrorCode::Internal || error.code() == ErrorCode::InvalidLogits ||
        error.code() == ErrorCode::Network)
        type = "server_error";
    return {{"message", message_of(error)},
            {"type", type},
            {"param", error.param().empty() ? Json() : Json(error.param())},
            {"code", name_of(error.code())}};
}

}  // namespace surefoot::openai
