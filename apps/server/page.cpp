#include "server/page.h"

#include <algorithm>

#include "base/text.h"

namespace surefoot::server {
namespace {

constexpr const char* content_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob: data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

const char* content_type_of(std::string_view name) {
    if (name.ends_with(".html")) return "text/html; charset=utf-8";
    if (name.ends_with(".css")) return "text/css; charset=utf-8";
    return name.ends_with(".js") ? "text/javascript; charset=utf-8" : "image/svg+xml";
}

}  // namespace

std::optional<HttpResponse> page_response(const HttpRequest& request) {
    constexpr std::string_view folder = "/ui/";
    std::string_view name =
        request.path.starts_with(folder) ? std::string_view(request.path).substr(folder.size()) : "";
    if (request.path == "/" && contains(request.header("Accept").value_or(""), "text/html")) name = "index.html";
    const auto file = std::ranges::find(page_files(), name, &PageFile::name);
    if (file == page_files().end()) return std::nullopt;
    return HttpResponse{.headers = {{"Content-Type", content_type_of(name)},
                                    {"Content-Security-Policy", content_policy},
                                    {"X-Content-Type-Options", "nosniff"},
                                    {"Referrer-Policy", "no-referrer"},
                                    {"Cache-Control", "no-cache"}},
                        .body = std::string(file->bytes)};
}

}  // namespace surefoot::server
