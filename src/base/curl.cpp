#include "base/curl.h"

#include <unistd.h>

#include "base/error.h"
#include "base/folders.h"

namespace surefoot {
namespace {

// A wheel brings the libcurl of the system that built it, which knows only where that system keeps its certificates.
std::string certificates_for(CURL* handle) {
    char* own = nullptr;
    curl_easy_getinfo(handle, CURLINFO_CAINFO, &own);
    if (own == nullptr || access(own, R_OK) == 0) return {};
    for (const char* file : {"/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
        if (access(file, R_OK) == 0) return file;
    }
    return {};
}

}  // namespace

void start_curl() {
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (started != CURLE_OK) throw Error(ErrorCode::Internal, "libcurl did not start");
}

Curl::Curl(const std::string& url) : handle_(nullptr, curl_easy_cleanup) {
    start_curl();
    handle_.reset(curl_easy_init());
    if (!handle_) throw Error(ErrorCode::Internal, "libcurl cannot start a transfer");
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_USERAGENT, "surefoot");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_ERRORBUFFER, detail_.data());
    std::string file = first_of({"CURL_CA_BUNDLE", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"});
    if (file.empty()) file = certificates_for(get());
    const std::string folder = first_of({"SSL_CERT_DIR"});
    if (!file.empty()) set(CURLOPT_CAINFO, file.c_str());
    if (!folder.empty()) set(CURLOPT_CAPATH, folder.c_str());
}

long Curl::status() const {
    long status = 0;
    curl_easy_getinfo(get(), CURLINFO_RESPONSE_CODE, &status);
    return status;
}

std::string Curl::header(const char* name) const {
    curl_header* header = nullptr;
    return curl_easy_header(get(), name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value : "";
}

std::string Curl::explain(CURLcode code) const {
    std::string cause = detail_[0] != '\0' ? detail_.data() : curl_easy_strerror(code);
    if (code == CURLE_PEER_FAILED_VERIFICATION) cause += " (SSL_CERT_FILE names the certificates to trust)";
    return cause;
}

}  // namespace surefoot
