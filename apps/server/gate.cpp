#include "gate.h"

#include <arpa/inet.h>
#include <strings.h>

#include <algorithm>
#include <string>

#include "base/text.h"

namespace surefoot::server {
namespace {

bool is_key(std::string_view given, std::string_view key) {
    unsigned difference = given.size() == key.size() ? 0 : 1;
    for (std::size_t i = 0; i < given.size() && !key.empty(); ++i)
        difference |= static_cast<unsigned char>(given[i] ^ key[i % key.size()]);
    return difference == 0;
}

}  // namespace

bool is_loopback(std::string_view host) {
    const std::size_t colon = host.rfind(':');
    const bool bare_ipv6 = !host.starts_with('[') && std::ranges::count(host, ':') > 1;
    if (colon != std::string_view::npos && !bare_ipv6 &&
        host.find_first_not_of("0123456789", colon + 1) == std::string_view::npos) {
        host = host.substr(0, colon);
    }
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    const std::string name(host);
    in_addr four{};
    in6_addr six{};
    return strcasecmp(name.c_str(), "localhost") == 0 ||
           (inet_pton(AF_INET, name.c_str(), &four) == 1 && ntohl(four.s_addr) >> 24 == 127) ||
           (inet_pton(AF_INET6, name.c_str(), &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six));
}

bool is_local_origin(std::string_view origin) {
    for (const std::string_view scheme : {"http://", "https://"}) {
        if (origin.starts_with(scheme)) return is_loopback(origin.substr(scheme.size()));
    }
    return false;
}

std::optional<std::string_view> foreign_header(const HttpRequest& request) {
    if (const auto host = request.header("Host"); host && !is_loopback(*host)) return "Host";
    if (const auto origin = request.header("Origin"); origin && !is_local_origin(*origin)) return "Origin";
    return std::nullopt;
}

bool has_key(const HttpRequest& request, std::string_view key) {
    if (const auto given = request.header("x-api-key"); given && is_key(*given, key)) return true;
    constexpr std::string_view scheme = "bearer ";
    const std::string_view authorization = request.header("Authorization").value_or("");
    return authorization.size() >= scheme.size() &&
           strncasecmp(authorization.data(), scheme.data(), scheme.size()) == 0 &&
           is_key(trim_left(authorization.substr(scheme.size())), key);
}

}  // namespace surefoot::server
