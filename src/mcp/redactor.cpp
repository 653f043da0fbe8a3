#include "mcp/redactor.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <initializer_list>

#include "base/text.h"
#include "base/url.h"
#include "base/utf8.h"

namespace surefoot::mcp {
namespace {

// Shorter values, such as "1" and "debug", would blot out ordinary words.
constexpr std::size_t shortest_secret = 6;

std::string on_one_line(std::string_view text) {
    std::string line;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text.substr(at).starts_with("\x1B[")) {
            at = std::min(text.find_first_not_of("0123456789;?", at + 2), text.size());
        } else if (static_cast<unsigned char>(text[at]) > ' ' && text[at] != '\x7F') {
            line += text[at];
        } else if (!line.ends_with(' ')) {
            line += ' ';
        }
    }
    return std::string(trim(line));
}

// As in "--api-key VALUE" and "--token=VALUE".
bool names_a_secret(std::string_view argument) {
    const std::string flag = lower_case(argument.substr(0, argument.find('=')));
    const std::initializer_list<const char*> words{"auth", "header", "key", "pass", "secret", "token"};
    return flag.starts_with('-') && std::ranges::any_of(words, [&](const char* word) { return contains(flag, word); });
}

// As in "postgres://user:VALUE@host".
std::string_view password_in(std::string_view text) {
    if (!contains(text, "://") || !contains(text, "@")) return {};
    const std::string_view login = text.substr(0, text.rfind('@'));
    return login.substr(login.rfind(':') + 1);
}

}  // namespace

Redactor::Redactor(const ServerConfig& config) {
    for (const std::string& secret : config.secrets) add(secret);
    for (std::size_t i = 1; i < config.command.size(); ++i) {
        const std::string_view argument = config.command[i];
        add(password_in(argument));
        if (!names_a_secret(argument)) continue;
        if (contains(argument, "=")) {
            add(argument.substr(argument.find('=') + 1));
        } else if (i + 1 < config.command.size() && !config.command[i + 1].starts_with('-')) {
            add(config.command[i + 1]);
        }
    }
    for (const auto& [name, value] : config.environment) {
        add(value);
        add(password_in(value));
    }
    for (const auto& header : config.headers) add(header.second);
    if (const std::optional<Url> url = parse_url(config.url)) {
        for (const std::string& part : url->private_parts) add(part);
    }
    std::ranges::sort(secrets_, std::greater{}, &std::string::size);
}

void Redactor::add(std::string_view value) {
    std::error_code ignored;
    const bool is_path =
        value.starts_with('/') && std::filesystem::exists(value.substr(0, value.find('/', 1)), ignored);
    if (value.size() < shortest_secret || is_path) return;
    secrets_.emplace_back(value);
    // A server may quote the token of "Bearer TOKEN" alone, and the log takes a key of several lines one by one.
    for (std::size_t from = 0; from < value.size();) {
        const std::size_t to = std::min(value.find_first_of(blanks, from), value.size());
        const std::string_view word = value.substr(from, to - from);
        if (word.size() >= shortest_secret && word != value && word != "Bearer") secrets_.emplace_back(word);
        from = to + 1;
    }
}

std::string Redactor::clean(std::string_view text, std::size_t bytes) const {
    std::string safe(text);
    for (const std::string& secret : secrets_) {
        std::string rest;
        std::size_t from = 0;
        for (std::size_t at = 0; (at = safe.find(secret, from)) != std::string::npos; from = at + secret.size()) {
            rest.append(safe, from, at - from).append("***");
        }
        safe = rest.append(safe, from);
    }
    safe = on_one_line(safe);
    if (safe.size() > bytes) safe = safe.substr(0, bytes / 2) + " ... " + safe.substr(safe.size() - bytes / 2);
    return to_valid_utf8(safe);
}

}  // namespace surefoot::mcp
