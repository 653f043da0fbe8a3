// One transfer of libcurl, set up as all of surefoot's are: HTTP or HTTPS only, no signals, and the proxies and
// certificates that the environment names.
#pragma once

#include <curl/curl.h>

#include <array>
#include <memory>
#include <string>

namespace surefoot {

class Curl {
public:
    explicit Curl(const std::string& url);
    Curl(const Curl&) = delete;
    Curl& operator=(const Curl&) = delete;

    CURL* get() const { return handle_.get(); }

    template <class Value>
    void set(CURLoption option, Value value) {
        curl_easy_setopt(get(), option, value);
    }

    // Of the last response; zero or empty before there is one.
    long status() const;
    std::string header(const char* name) const;

    // Why the transfer ended with this code.
    std::string explain(CURLcode code) const;

private:
    std::array<char, CURL_ERROR_SIZE> detail_{};
    std::unique_ptr<CURL, void (*)(CURL*)> handle_;
};

// Comes before any other use of libcurl. A Curl calls it by itself.
void start_curl();

}  // namespace surefoot
