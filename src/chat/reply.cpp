#include "chat/reply.h"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <utility>

#include <fmt/core.h>

#include "base/hash.h"
#include "base/json.h"
#include "base/random.h"
#include "base/stopwatch.h"
#include "base/utf8.h"

namespace surefoot {
namespace {

// JSON has no infinity, and OpenAI writes this for it.
double finite(float logprob) { return std::isfinite(logprob) ? logprob : -9999.0; }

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

}  // namespace

Reply::Reply(ReplyShape shape, std::string model, std::shared_ptr<const Vocabulary> vocabulary)
    : shape_(std::move(shape)),
      model_(std::move(model)),
      vocabulary_(std::move(vocabulary)),
      id_(random_bits()),
      created_(std::time(nullptr)),
      choices_(shape_.echoes.size()) {}

bool Reply::complete() const {
    return std::ranges::all_of(choices_, [](const Choice& choice) { return choice.finish == Finish::Stop; });
}

std::vector<Json> Reply::add(const Update& update) {
    if (update.error) throw Error(*update.error);
    Choice& choice = choices_.at(update.choice);
    choice.reasoning += update.reasoning;
    choice.text += update.text;
    choice.finish = update.finish;
    if (shape_.logprobs) choice.tokens.insert(choice.tokens.end(), update.tokens.begin(), update.tokens.end());
    if (update.finish) timings_ += update.timings;
    if (update.finish && update.choice % shape_.choices_per_prompt == 0) {
        prompt_tokens_ += update.timings.prompt_n + update.timings.cache_n;
        cached_tokens_ += update.timings.cache_n;
    }
    if (!shape_.stream) return {};

    const bool chat = shape_.endpoint == Endpoint::Chat;
    std::vector<Json> parts =
        chat ? chat_deltas(update)
             : std::vector<Json>(1, (choice.begun ? "" : shape_.echoes[update.choice]) + update.text);
    choice.begun = true;
    std::vector<Json> chunks;
    for (Json& part : parts) {
        const bool last = &part == &parts.back();
        chunks.push_back(envelope(
            true, Json::array({{{"index", update.choice},
                                {chat ? "delta" : "text", std::move(part)},
                                {"logprobs", last ? logprobs_of(update.tokens, choice.token_bytes_sent) : Json()},
                                {"finish_reason", last ? finish_reason(choice) : Json()}}})));
    }
    for (const Generated& token : update.tokens) choice.token_bytes_sent += vocabulary_->piece(token.token).size();
    if (std::ranges::all_of(choices_, [](const Choice& each) { return each.finish.has_value(); })) {
        if (shape_.include_usage) chunks.emplace_back(envelope(true, Json::array()))["usage"] = usage();
        chunks.back()["timings"] = timings_json(timings_);
    }
    return chunks;
}

std::vector<Json> Reply::chat_deltas(const Update& update) {
    Choice& choice = choices_[update.choice];
    std::vector<Json> deltas;
    if (!choice.begun) deltas.push_back({{"role", "assistant"}, {"content", shape_.calls ? Json() : Json("")}});
    if (!update.reasoning.empty()) deltas.push_back({{"reasoning_content", update.reasoning}});
    const auto turn =
        shape_.calls ? shape_.calls->parse(choice.text, update.finish.has_value()) : CallFormat::Turn{choice.text};
    if (turn.content.size() > choice.content_sent) {
        deltas.push_back({{"content", turn.content.substr(choice.content_sent)}});
        choice.content_sent = turn.content.size();
    }
    for (std::size_t i = 0; i < turn.calls.size(); ++i) {
        const auto add = [&](Json call) { deltas.push_back({{"tool_calls", Json::array({std::move(call)})}}); };
        if (i == choice.arguments_sent.size()) {
            choice.arguments_sent.push_back(0);
            add({{"index", i},
                 {"id", call_id(update.choice, i)},
                 {"type", "function"},
                 {"function", {{"name", shape_.calls->name_of(turn.calls[i])}, {"arguments", ""}}}});
        }
        const std::string& arguments = turn.calls[i].arguments.json;
        if (arguments.size() <= choice.arguments_sent[i]) continue;
        add({{"index", i}, {"function", {{"arguments", arguments.substr(choice.arguments_sent[i])}}}});
        choice.arguments_sent[i] = arguments.size();
    }
    if (update.finish || (deltas.empty() && shape_.logprobs)) deltas.push_back(Json::object());
    return deltas;
}

Json Reply::message_of(std::size_t index) const {
    const Choice& choice = choices_[index];
    const auto turn = shape_.calls ? shape_.calls->parse(choice.text, true) : CallFormat::Turn{choice.text};
    Json message{{"role", "assistant"}, {"content", turn.content}};
    if (!choice.reasoning.empty()) message["reasoning_content"] = choice.reasoning;
    for (std::size_t i = 0; i < turn.calls.size(); ++i) {
        const CallFormat::Call& call = turn.calls[i];
        // Clients run whatever calls they get, so a reply that was cut short keeps only the whole and valid ones.
        if (choice.finish != Finish::Stop && (!call.arguments.complete || shape_.calls->check(call))) continue;
        message["tool_calls"].push_back(
            {{"id", call_id(index, i)},
             {"type", "function"},
             {"function", {{"name", shape_.calls->name_of(call)}, {"arguments", call.arguments.json}}}});
        if (turn.content.empty()) message["content"] = nullptr;
    }
    return message;
}

Json Reply::whole() const {
    const bool chat = shape_.endpoint == Endpoint::Chat;
    Json choices = Json::array();
    for (std::size_t i = 0; i < choices_.size(); ++i) {
        choices.push_back(
            {{"index", i},
             {chat ? "message" : "text", chat ? message_of(i) : Json(shape_.echoes[i] + choices_[i].text)},
             {"logprobs", logprobs_of(choices_[i].tokens, 0)},
             {"finish_reason", finish_reason(choices_[i])}});
    }
    Json response = envelope(false, std::move(choices));
    response["usage"] = usage();
    response["timings"] = timings_json(timings_);
    return response;
}

Json Reply::finish_reason(const Choice& choice) const {
    if (!choice.finish) return nullptr;
    if (choice.finish != Finish::Stop) return "length";
    return shape_.calls && !shape_.calls->parse(choice.text, true).calls.empty() ? "tool_calls" : "stop";
}

Json Reply::logprobs_of(const std::vector<Generated>& tokens, std::size_t offset) const {
    if (!shape_.logprobs) return nullptr;
    const auto text_of = [this](Token token) { return to_valid_utf8(vocabulary_->piece(token)); };
    const auto entry_of = [&](Token token, float logprob) {
        const std::string& piece = vocabulary_->piece(token);
        return Json{{"token", text_of(token)},
                    {"logprob", finite(logprob)},
                    {"bytes", std::vector<unsigned char>(piece.begin(), piece.end())}};
    };
    const Json none = Json::array();
    const bool chat = shape_.endpoint == Endpoint::Chat;
    Json result = chat
                      ? Json{{"content", none}}
                      : Json{{"tokens", none}, {"token_logprobs", none}, {"top_logprobs", none}, {"text_offset", none}};
    for (const Generated& token : tokens) {
        if (vocabulary_->is_end(token.token)) continue;
        Json others = chat ? none : Json::object();
        for (const ScoredToken& other : token.alternatives) {
            if (chat) {
                others.push_back(entry_of(other.token, other.score));
            } else {
                others.emplace(text_of(other.token), finite(other.score));
            }
        }
        if (chat) {
            result["content"].emplace_back(entry_of(token.token, token.logprob))["top_logprobs"] = std::move(others);
            continue;
        }
        result["tokens"].push_back(text_of(token.token));
        result["token_logprobs"].push_back(finite(token.logprob));
        result["top_logprobs"].push_back(std::move(others));
        result["text_offset"].push_back(std::exchange(offset, offset + vocabulary_->piece(token.token).size()));
    }
    return result;
}

Json Reply::envelope(bool chunk, Json choices) const {
    const bool chat = shape_.endpoint == Endpoint::Chat;
    const char* chat_object = chunk ? "chat.completion.chunk" : "chat.completion";
    return {{"id", fmt::format("{}-{:016x}", chat ? "chatcmpl" : "cmpl", id_)},
            {"object", chat ? chat_object : "text_completion"},
            {"created", created_},
            {"model", model_},
            {"choices", std::move(choices)}};
}

Json Reply::usage() const {
    return {{"prompt_tokens", prompt_tokens_},
            {"completion_tokens", timings_.predicted_n},
            {"total_tokens", prompt_tokens_ + timings_.predicted_n},
            {"prompt_tokens_details", {{"cached_tokens", cached_tokens_}}}};
}

std::string Reply::call_id(std::size_t choice, std::size_t call) const {
    return fmt::format("call_{:016x}", mix(mix(id_ + choice) + call));
}

Json error_json(const Error& error) {
    const char* type = "invalid_request_error";
    if (error.code() == ErrorCode::Busy) type = "rate_limit_error";
    if (error.code() == ErrorCode::Internal || error.code() == ErrorCode::InvalidLogits) type = "server_error";
    return {{"message", error.what()},
            {"type", type},
            {"param", error.param().empty() ? Json() : Json(error.param())},
            {"code", name_of(error.code())}};
}

}  // namespace surefoot
