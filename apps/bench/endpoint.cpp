#include "bench/endpoint.h"

#include <curl/curl.h>

#include <chrono>
#include <memory>

#include <fmt/core.h>

#include "base/error.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/utf8.h"

namespace surefoot::bench {
namespace {

constexpr long connect_seconds = 10;
constexpr long reply_seconds = 1800;

struct Exchange {
    long status = 0;  // zero if no whole reply came; `body` then says why
    std::string body;
    double seconds = 0;
};

std::size_t collect(char* data, std::size_t /*one*/, std::size_t size, void* body) {
    return static_cast<std::string*>(body)->append(data, size).size() <= limits::body_bytes ? size : 0;
}

// A GET if `body` is empty.
Exchange exchange(const std::string& url, const std::string& body) {
    const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
    // Waiting for "100 Continue" would count as the server's time.
    const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
        curl_slist_append(curl_slist_append(nullptr, "Content-Type: application/json"), "Expect:"),
        curl_slist_free_all);
    Exchange result;
    curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
    curl_easy_setopt(curl.get(), CURLOPT_PROXY, "");
    curl_easy_setopt(curl.get(), CURLOPT_HTTPHEADER, headers.get());
    curl_easy_setopt(curl.get(), CURLOPT_CONNECTTIMEOUT, connect_seconds);
    curl_easy_setopt(curl.get(), CURLOPT_TIMEOUT, reply_seconds);
    curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &result.body);
    if (!body.empty()) curl_easy_setopt(curl.get(), CURLOPT_POSTFIELDS, body.c_str());

    const auto start = std::chrono::steady_clock::now();
    const CURLcode code = curl_easy_perform(curl.get());
    result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (code == CURLE_OK) {
        curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &result.status);
    } else {
        result.body = curl_easy_strerror(code);
    }
    return result;
}

// Null if the text is not a JSON object.
Json object_in(const std::string& text) {
    try {
        Json value = parse_json(to_valid_utf8(text), "the reply");
        if (value.is_object()) return value;
    } catch (const Error&) {
    }
    return nullptr;
}

std::string text_of(const Json& value) {
    return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : dump_compact(value);
}

std::string describe_failure(const Exchange& result) {
    if (result.status == 0) return result.body;
    Json error = object_in(result.body)["error"];
    const std::string message = text_of(error.is_object() ? error["message"] : error);
    const std::string detail = (message.empty() ? result.body : message).substr(0, 200);
    return fmt::format("HTTP {}: {}", result.status, to_valid_utf8(detail.substr(0, detail.find('\n'))));
}

void read_completion(Json body, Reply& reply) {
    Json& choice = body.at("choices").at(0);
    Json& message = choice.at("message");
    reply.answer.content = text_of(message["content"]);
    reply.answer.reasoning = text_of(message["reasoning_content"]) + text_of(message["reasoning"]);
    for (Json& call : message["tool_calls"]) {
        reply.answer.calls.push_back({text_of(call["function"]["name"]), text_of(call["function"]["arguments"])});
    }
    reply.answer.finish_reason = text_of(choice["finish_reason"]);
    if (choice["fields"].is_object()) reply.answer.fields = dump_compact(choice["fields"]);
    reply.prompt_tokens = body.at("usage").at("prompt_tokens");
    reply.tokens = body.at("usage").at("completion_tokens");
    for (const auto& [name, value] : body["timings"].items()) {
        if (value.is_number()) reply.timings[name] = value;
    }
}

}  // namespace

Endpoint::Endpoint(const std::string& url) : base_(url.substr(0, url.find('#'))) {
    if (!url.starts_with("http://") && !url.starts_with("https://")) {
        throw Error(ErrorCode::InvalidInput, fmt::format("\"{}\" is not a URL such as http://127.0.0.1:8080", url));
    }
    if (base_.size() < url.size()) model_ = url.substr(base_.size() + 1);
    while (base_.ends_with('/')) base_.pop_back();
    if (base_.ends_with("/chat/completions")) base_.resize(base_.rfind("/chat/completions"));
    if (base_.find('/', base_.find("//") + 2) == std::string::npos) base_ += "/v1";

    const Exchange listing = exchange(base_ + "/models", "");
    if (listing.status == 0) {
        throw Error(ErrorCode::Network,
                    fmt::format("cannot reach {}: {}; start that server first", base_, listing.body));
    }
    if (!model_.empty()) return;
    Json models = object_in(listing.body)["data"];
    if (models.is_array() && models.size() > 1) {
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("{} serves {} models; name one as {}#MODEL", base_, models.size(), url));
    }
    model_ = models.is_array() && models[0].is_object() ? text_of(models[0]["id"]) : "default";
}

Reply Endpoint::chat(const std::string& body) const {
    const Exchange result =
        exchange(base_ + "/chat/completions", fmt::format("{{\"model\":{},{}", dump_compact(model_), body.substr(1)));
    Reply reply{.seconds = result.seconds};
    if (result.status != 200) {
        reply.error = describe_failure(result);
        return reply;
    }
    try {
        read_completion(object_in(result.body), reply);
    } catch (const Json::exception&) {
        reply.error = "the reply is not a chat completion with choices and usage";
    }
    return reply;
}

}  // namespace surefoot::bench
