#include "hub/http.h"

#include <algorithm>
#include <cctype>
#include <exception>
#include <memory>
#include <string_view>

#include <fmt/core.h>

#include "base/curl.h"
#include "base/utf8.h"

namespace surefoot::hub {
namespace {

struct Transfer {
    const Curl& curl;
    const Get& get;
    std::uint64_t received = 0;
    std::exception_ptr thrown;  // must not unwind through libcurl
};

std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* state) {
    Transfer& transfer = *static_cast<Transfer*>(state);
    const long status = transfer.curl.status();
    if (status != 200 && status != 206) return size;
    try {
        transfer.get.receive((status == 206 ? transfer.get.from : 0) + transfer.received, {data, size});
        transfer.received += size;
        return size;
    } catch (...) {
        transfer.thrown = std::current_exception();
        return 0;
    }
}

std::string next_page_of(const std::string& link) {
    const std::size_t end = link.rfind('>', link.find("rel=\"next\""));
    const std::size_t start = link.rfind('<', end);
    if (link.find("rel=\"next\"") == std::string::npos || end == std::string::npos || start == std::string::npos) {
        return "";
    }
    return link.substr(start + 1, end - start - 1);
}

bool is_transient(CURLcode code) {
    switch (code) {
        case CURLE_PARTIAL_FILE:
        case CURLE_OPERATION_TIMEDOUT:
        case CURLE_GOT_NOTHING:
        case CURLE_SEND_ERROR:
        case CURLE_RECV_ERROR:
        case CURLE_SSL_CONNECT_ERROR:
        case CURLE_HTTP2:
        case CURLE_HTTP2_STREAM: return true;
        default: return false;
    }
}

}  // namespace

GetResult http_get(const Settings& settings, const Get& get) {
    Curl curl(get.url);
    Transfer transfer{curl, get};
    curl.set(CURLOPT_FOLLOWLOCATION, 1L);
    curl.set(CURLOPT_MAXREDIRS, 10L);
    curl.set(CURLOPT_BUFFERSIZE, 512L << 10);
    curl.set(CURLOPT_CONNECTTIMEOUT, static_cast<long>(get.timeout.count()));
    curl.set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(get.timeout.count()));
    curl.set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl.set(CURLOPT_WRITEFUNCTION, on_body);
    curl.set(CURLOPT_WRITEDATA, &transfer);
    if (get.from > 0) curl.set(CURLOPT_RANGE, fmt::format("{}-", get.from).c_str());
    if (!settings.token.empty()) {
        curl.set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl.set(CURLOPT_XOAUTH2_BEARER, settings.token.c_str());
    }

    const CURLcode code = curl_easy_perform(curl.get());
    if (transfer.thrown) std::rethrow_exception(transfer.thrown);

    GetResult result{.status = curl.status()};
    if (code != CURLE_OK) {
        result.failure = curl.explain(code);
        result.transient = is_transient(code);
    } else if (result.status != 200 && result.status != 206) {
        result.failure = fmt::format("HTTP {}", result.status);
        const std::string reason = curl.header("X-Error-Message");
        if (!reason.empty()) result.failure += ": " + to_valid_utf8(reason);
        result.transient = result.status == 408 || result.status == 429 || result.status >= 500;
        curl_off_t seconds = 0;
        curl_easy_getinfo(curl.get(), CURLINFO_RETRY_AFTER, &seconds);
        result.retry_after = std::chrono::seconds(std::max<curl_off_t>(seconds, 0));
    } else {
        result.next_page = next_page_of(curl.header("Link"));
    }
    return result;
}

std::string encode_url_path(const std::string& path) {
    std::string encoded;
    for (const char c : path) {
        const auto byte = static_cast<unsigned char>(c);
        const bool plain =
            byte < 0x80 && (std::isalnum(byte) != 0 || std::string_view("/-._~").find(c) != std::string_view::npos);
        encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
    }
    return encoded;
}

std::string decode_url_path(const std::string& path) {
    const std::unique_ptr<char, void (*)(void*)> decoded(curl_easy_unescape(nullptr, path.c_str(), 0, nullptr),
                                                         curl_free);
    return decoded ? decoded.get() : path;
}

}  // namespace surefoot::hub
