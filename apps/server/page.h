// The page of web/, which is built into the program. Its files hold no data, so they need no key.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "server/http.h"

namespace surefoot::server {

struct PageFile {
    std::string_view name;
    std::string_view bytes;
};

// Written by the build. There are none without SUREFOOT_PAGE.
std::span<const PageFile> page_files();

// Nothing unless it is a request for one of them. At /, that is one that asks for HTML, as a browser does.
std::optional<HttpResponse> page_response(const HttpRequest& request);

}  // namespace surefoot::server
