#include "hub/http.h"

#include <curl/curl.h>

#include <array>
#include <cctype>
#include <cstdlib>
#include <exception>
#include <memory>
#include <string_view>

#include <fmt/core.h>

#include "base/error.h"
#include "base/utf8.h"

namespace surefoot::hub {
namespace {

struct Transfer {
    CURL* curl;
    const Get& get;
    std::uint64_t received = 0;
    std::exception_ptr thrown;  // must not unwind through libcurl
};

long status_of(CURL* curl) {
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

std::string header_of(CURL* curl, const char* name) {
    curl_header* header = nullptr;
    return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value : "";
}

std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* state) {
    Transfer& transfer = *static_cast<Transfer*>(state);
    const long status = status_of(transfer.curl);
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
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    const std::unique_ptr<CURL, void (*)(CURL*)> owner(curl_easy_init(), curl_easy_cleanup);
    CURL* curl = owner.get();
    if (started != CURLE_OK || curl == nullptr) throw Error(ErrorCode::Internal, "libcurl did not start");

    Transfer transfer{curl, get};
    std::array<char, CURL_ERROR_SIZE> detail{};
    curl_easy_setopt(curl, CURLOPT_URL, get.url.c_str());
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "surefoot");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 512L << 10);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, static_cast<long>(get.timeout.count()));
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, static_cast<long>(get.timeout.count()));
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
    if (get.from > 0) curl_easy_setopt(curl, CURLOPT_RANGE, fmt::format("{}-", get.from).c_str());
    if (!settings.ca_file.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, settings.ca_file.c_str());
    if (!settings.ca_folder.empty()) curl_easy_setopt(curl, CURLOPT_CAPATH, settings.ca_folder.c_str());
    if (!settings.token.empty()) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, settings.token.c_str());
    }

    const CURLcode code = curl_easy_perform(curl);
    if (transfer.thrown) std::rethrow_exception(transfer.thrown);

    GetResult result{.status = status_of(curl)};
    if (code != CURLE_OK) {
        result.failure = detail[0] != '\0' ? detail.data() : curl_easy_strerror(code);
        if (code == CURLE_PEER_FAILED_VERIFICATION)
            result.failure += " (SSL_CERT_FILE names the certificates to trust)";
        result.transient = is_transient(code);
    } else if (result.status != 200 && result.status != 206) {
        result.failure = fmt::format("HTTP {}", result.status);
        const std::string reason = header_of(curl, "X-Error-Message");
        if (!reason.empty()) result.failure += ": " + to_valid_utf8(reason);
        result.transient = result.status == 408 || result.status == 429 || result.status >= 500;
    } else {
        result.next_page = next_page_of(header_of(curl, "Link"));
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

}  // namespace surefoot::hub
