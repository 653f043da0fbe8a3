#include "mcp/message.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include <fmt/core.h>

#include "base/error.h"
#include "base/json_scanner.h"
#include "base/text.h"
#include "base/utf8.h"

namespace surefoot::mcp {
namespace {

// Whether the text starts with the \u escape of one of the 1024 code units from `first`.
bool starts_with_surrogate(std::string_view text, unsigned first) {
    if (text.size() < 6 || !text.starts_with("\\u")) return false;
    unsigned unit = 0;
    std::from_chars(text.data() + 2, text.data() + 6, unit, 16);
    return unit >= first && unit < first + 0x400;
}

// JavaScript and Python write these, and read them, though they are not JSON.
std::string mended(std::string_view text) {
    std::string out;
    JsonScanner scanner(JsonScanner::State::Outside);
    const auto take = [&](std::size_t size, std::string_view written) {
        for (const char byte : written) scanner.step(byte);
        out += written;
        text.remove_prefix(std::min(size, text.size()));
    };
    while (!text.empty()) {
        const bool quoted =
            scanner.state() == JsonScanner::State::InKey || scanner.state() == JsonScanner::State::InString;
        if (!quoted && text.starts_with("NaN")) {
            take(3, "null");
        } else if (!quoted && (text.starts_with("Infinity") || text.starts_with("-Infinity"))) {
            take(text.find('y') + 1, "null");
        } else if (starts_with_surrogate(text, 0xD800) && starts_with_surrogate(text.substr(6), 0xDC00)) {
            take(12, text.substr(0, 12));
        } else if (starts_with_surrogate(text, 0xD800) || starts_with_surrogate(text, 0xDC00)) {
            take(6, "\\uFFFD");
        } else {
            const std::size_t size = text[0] == '\\' ? 2 : 1;
            take(size, text.substr(0, size));
        }
    }
    return out;
}

bool is_reply(const Json& value) { return value.is_object() && (value.contains("result") || value.contains("error")); }

}  // namespace

Json parse_or_null(std::string_view text) {
    try {
        return parse_json(mended(text), "a message");
    } catch (const Error&) {
        return nullptr;
    }
}

std::vector<Json> read_messages(std::string_view text) {
    std::vector<Json> messages;
    if (!contains(text, "\"jsonrpc\"")) return messages;
    const std::string valid = to_valid_utf8(text);
    Json whole = parse_or_null(valid);

    // Noise without a line end of its own stands in front of the next message.
    std::size_t start = 0;
    for (int tries = 0; whole.is_null() && tries < 4; ++tries) {
        start = valid.find("{\"", start + 1);
        if (start == std::string::npos) break;
        Json rest = parse_or_null(std::string_view(valid).substr(start));
        if (is_reply(rest)) whole = std::move(rest);
    }

    if (whole.is_array()) messages = std::move(whole.get_ref<Json::array_t&>());
    if (whole.is_object()) messages.push_back(std::move(whole));
    std::erase_if(messages, [](const Json& message) { return member(message, "jsonrpc").is_null(); });
    return messages;
}

bool resembles_reply(std::string_view text, std::int64_t id) {
    if (!trim_left(text).starts_with('{') || !contains(text, "\"jsonrpc\"")) return false;
    return std::ranges::any_of(std::initializer_list<const char*>{"", " "}, [&](const char* space) {
        const std::string field = fmt::format("\"id\":{}{}", space, id);
        return contains(text, field + ",") || contains(text, field + "}");
    });
}

const Json& member(const Json& object, std::string_view key) {
    static const Json absent;
    const auto found = object.find(key);
    return found != object.end() ? *found : absent;
}

std::string text_of(const Json& object, std::string_view key) {
    const Json& value = member(object, key);
    return value.is_string() ? value.get<std::string>() : std::string();
}

}  // namespace surefoot::mcp
