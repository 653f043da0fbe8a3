#include "base/url.h"

#include <algorithm>
#include <memory>

#include <fmt/core.h>

#include "base/curl.h"
#include "base/text.h"

namespace surefoot {

std::optional<Url> parse_url(const std::string& text) {
    const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
    if (!parsed || text.find('\0') != std::string::npos) return std::nullopt;
    if (curl_url_set(parsed.get(), CURLUPART_URL, text.c_str(), 0) != CURLUE_OK) return std::nullopt;
    const auto part = [&](CURLUPart which) {
        char* found = nullptr;
        curl_url_get(parsed.get(), which, &found, CURLU_DEFAULT_PORT);
        const std::unique_ptr<char, void (*)(void*)> owner(found, curl_free);
        return std::string(found != nullptr ? found : "");
    };
    const std::string scheme = part(CURLUPART_SCHEME);
    if (scheme != "http" && scheme != "https") return std::nullopt;

    const std::string host = lower_case(part(CURLUPART_HOST));
    const bool is_address = host.find_first_not_of("0123456789.") == std::string::npos;
    Url url{fmt::format("{}://{}:{}", scheme, host, part(CURLUPART_PORT)),
            host == "localhost" || host == "[::1]" || (is_address && host.starts_with("127.")),
            {part(CURLUPART_USER), part(CURLUPART_PASSWORD)}};
    // Some services put the key in the path.
    const std::string rest = part(CURLUPART_PATH) + "?" + part(CURLUPART_QUERY);
    for (std::size_t from = 0; from < rest.size();) {
        const std::size_t to = std::min(rest.find_first_of("/?&=", from), rest.size());
        const bool is_value = from > 0 && rest[from - 1] == '=';
        if (is_value || to - from >= 16) url.private_parts.push_back(rest.substr(from, to - from));
        from = to + 1;
    }
    return url;
}

}  // namespace surefoot
