#include "extract/remote.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include "base/base64.h"
#include "base/curl.h"
#include "base/image.h"
#include "base/json_scanner.h"
#include "base/stopwatch.h"
#include "base/text.h"

namespace surefoot::extract {
namespace {

constexpr long answer_seconds = 10;  // to connect, and for a request that needs no model
constexpr double health_interval_ms = 5000;
constexpr int poll_ms = 50;
constexpr std::size_t most_reply_bytes = std::size_t{64} << 20;

std::size_t append_reply(char* data, std::size_t /*one*/, std::size_t size, void* reply) try {
    return static_cast<std::string*>(reply)->append(data, size).size() > most_reply_bytes ? 0 : size;
} catch (const std::bad_alloc&) {
    return 0;  // nothing may unwind through libcurl
}

// Null for what surefoot did not write, such as a proxy's page.
Json json_in(const std::string& body) {
    try {
        const Json reply = parse_json(body, "the reply");
        return reply.is_object() ? reply : Json();
    } catch (const Error&) {
        return {};
    }
}

std::optional<Error> error_in(const std::string& body) {
    Json error = json_in(body)["error"];
    if (!error.is_object() || !error["message"].is_string()) return std::nullopt;
    auto code = ErrorCode::InvalidInput;
    while (code != ErrorCode::Internal && error["code"] != name_of(code)) code = ErrorCode(static_cast<int>(code) + 1);
    return Error(code, error["message"].get<std::string>());
}

std::string complaint(long status, const std::string& body) {
    const std::optional<Error> error = error_in(body);
    return error ? error->what() : fmt::format("HTTP {}", status);
}

// The record comes first, and stays as it was validated, digit for digit.
std::string record_in(std::string_view body) {
    constexpr std::string_view opening = R"({"record":)";
    JsonScanner scanner;
    for (std::size_t at = 0; body.starts_with(opening) && at < body.size(); ++at) {
        if (scanner.step(body[at]).role == JsonScanner::Role::Other && body[at] == ',' && scanner.depth() == 1)
            return std::string(body.substr(opening.size(), at - opening.size()));
    }
    throw Unavailable("its reply is not a record");
}

Record record_of(const std::string& body) try {
    const Json reply = json_in(body);
    Record record{.json = record_in(body), .parts = reply.at("parts").get<std::size_t>()};
    for (const auto& [pointer, field] : reply.at("fields").items()) {
        FieldDetail& detail = record.fields.emplace_back(FieldDetail{pointer, field.at("confidence").get<double>()});
        if (field.contains("span")) detail.span = Span{field.at("span").at(0), field.at("span").at(1)};
    }
    return record;
} catch (const Json::exception&) {
    throw Unavailable("its reply is not a record");
}

}  // namespace

Remote::Remote(const std::string& url, std::string api_key) : base_(url), api_key_(std::move(api_key)) {
    const std::optional<Url> parsed = parse_url(url);
    if (!parsed || url.find_first_of("?#") != std::string::npos)
        throw Error::at("server", "needs a URL with no query, such as http://10.0.0.2:8080");
    if (api_key_.find_first_of("\r\n") != std::string::npos) throw Error::at("api_key", "cannot hold a line break");
    url_ = *parsed;
    while (base_.ends_with('/')) base_.pop_back();
    if (base_.ends_with("/v1")) base_.resize(base_.size() - 3);
}

std::string Remote::find_model(const std::vector<std::string>& names, const Waiting& waiting) const {
    if (const Response health = send("/health", "", waiting); health.status >= 500)
        throw Unavailable(fmt::format("its health check gives HTTP {}", health.status));
    const auto [status, body] = send("/v1/models", "", waiting);
    if (status >= 500) throw Unavailable(complaint(status, body));
    if (status == 401) {
        throw Error(ErrorCode::InvalidInput,
                    name() + (api_key_.empty() ? " needs " : " refuses the ") + mention("api_key"));
    }
    std::vector<std::string> served;
    Json listing = json_in(body);
    for (Json& model : listing["data"]) {
        if (model.is_object() && model["owned_by"] == "surefoot" && model["id"].is_string())
            served.push_back(model["id"]);
    }
    if (served.empty()) {
        throw Error(ErrorCode::InvalidInput, fmt::format("{} does not answer as `surefoot serve` does{}", name(),
                                                         status == 200 ? "" : " (" + complaint(status, body) + ")"));
    }
    const auto found = std::ranges::find_first_of(names, served);
    if (found != names.end()) return *found;
    throw Error(ErrorCode::NotFound,
                fmt::format("{} does not serve {}, but {}", name(), names.front(), fmt::join(served, ", ")));
}

Record Remote::extract(Json request, std::string_view document, const Waiting& waiting) const {
    if (is_image(document)) {
        request["file"] = to_base64(document);
    } else {
        request["text"] = document;
    }
    const std::string sent = dump_compact(request);
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(4 * poll_ms))) {
        const auto [status, body] = send("/v1/extract", sent, waiting);
        if (status == 200) return record_of(body);
        if (status == 429) continue;  // other clients have filled its queue
        const std::optional<Error> error = error_in(body);
        if (status == 413)
            throw Error(ErrorCode::TooLarge, "the server refuses the document: " + complaint(status, body));
        if (error && (status == 400 || status == 422 || status == 500)) throw Error(*error);
        throw Unavailable(complaint(status, body));
    }
}

Remote::Response Remote::send(std::string_view path, const std::string& body, const Waiting& waiting) const {
    Response response;
    std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl_slist_free_all);
    const auto add_header = [&](const std::string& line) {
        headers.reset(curl_slist_append(headers.release(), line.c_str()));
    };
    if (!api_key_.empty()) add_header("Authorization: Bearer " + api_key_);
    Curl curl(base_ + std::string(path));
    if (body.empty()) {
        curl.set(CURLOPT_TIMEOUT, answer_seconds);
    } else {
        add_header("Content-Type: application/json");
        curl.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
        curl.set(CURLOPT_POSTFIELDS, body.data());
    }
    curl.set(CURLOPT_HTTPHEADER, headers.get());
    curl.set(CURLOPT_CONNECTTIMEOUT, answer_seconds);
    if (url_.is_loopback) curl.set(CURLOPT_PROXY, "");
    curl.set(CURLOPT_WRITEFUNCTION, append_reply);
    curl.set(CURLOPT_WRITEDATA, &response.body);

    const auto end_transfer = [&curl](CURLM* multi) {
        curl_multi_remove_handle(multi, curl.get());
        curl_multi_cleanup(multi);
    };
    const std::unique_ptr<CURLM, decltype(end_transfer)> multi(curl_multi_init(), end_transfer);
    int running = 0;
    CURLMcode fault = curl_multi_add_handle(multi.get(), curl.get());
    for (Stopwatch quiet;
         fault == CURLM_OK && (fault = curl_multi_perform(multi.get(), &running)) == CURLM_OK && running > 0;) {
        if (waiting) waiting();
        // A machine that has stopped closes no connection.
        if (!body.empty() && quiet.ms() > health_interval_ms) {
            send("/health", "", waiting);
            quiet = Stopwatch();
        }
        fault = curl_multi_poll(multi.get(), nullptr, 0, poll_ms, nullptr);
    }
    const CURLMsg* end = curl_multi_info_read(multi.get(), &running);
    if (end == nullptr) throw Error(ErrorCode::Internal, fmt::format("libcurl failed: {}", curl_multi_strerror(fault)));
    response.status = curl.status();
    // A server that refuses a body for its size does not wait for the rest.
    if (end->data.result != CURLE_OK && response.status != 413) throw Unavailable(curl.explain(end->data.result));
    return response;
}

}  // namespace surefoot::extract
