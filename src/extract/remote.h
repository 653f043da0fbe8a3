// One `surefoot serve`, as an extraction sees it. Safe to share between threads.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/url.h"
#include "extract/document.h"
#include "extract/outcome.h"

namespace surefoot::extract {

// The server is at fault, and the document is not. The message does not name the server.
struct Unavailable : std::runtime_error {
    using std::runtime_error::runtime_error;
};

class Remote {
public:
    // `url` may end in /v1. Throws InvalidInput.
    Remote(const std::string& url, std::string api_key);

    // Without any credentials.
    const std::string& name() const { return url_.origin; }

    // The first of `names` under which it serves a model. Throws Unavailable if it is down, and Error if it is up but
    // refuses the key or has none of them.
    std::string find_model(const std::vector<std::string>& names, const Waiting& waiting) const;

    // `request` is a body for /v1/extract, without the document. Throws Unavailable, or the Error that the document
    // got.
    Record extract(Json request, std::string_view document, const Waiting& waiting) const;

private:
    struct Response {
        long status = 0;
        std::string body;
    };

    // A POST if there is a body. That may take any time, as long as the server answers other requests.
    Response send(std::string_view path, const std::string& body, const Waiting& waiting) const;

    Url url_;
    std::string base_;
    std::string api_key_;
};

}  // namespace surefoot::extract
