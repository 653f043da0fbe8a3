#include "mcp/content.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include <fmt/core.h>

#include "base/text.h"
#include "mcp/message.h"

namespace surefoot::mcp {
namespace {

// "[image: image/png, 1024 bytes, not shown]", without the details that are empty.
std::string note(std::string_view kind, std::initializer_list<std::string> details) {
    std::string list;
    for (const std::string& detail : details) {
        if (!detail.empty()) list += (list.empty() ? ": " : ", ") + detail;
    }
    return fmt::format("[{}{}]", kind, list);
}

std::string size_of(const std::string& base64) {
    return fmt::format("{} bytes", (base64.find_last_not_of('=') + 1) * 3 / 4);
}

std::string text_of_block(const Json& block) {
    if (block.is_string()) return block.get<std::string>();
    const std::string type = text_of(block, "type");
    if (type == "image" || type == "audio") {
        return note(type, {text_of(block, "mimeType"), size_of(text_of(block, "data")), "not shown"});
    }
    if (type == "resource_link") {
        return note("link", {text_of(block, "uri"), text_of(block, "name"), text_of(block, "description")});
    }
    if (type == "resource") {
        const Json& resource = member(block, "resource");
        const std::string uri = text_of(resource, "uri");
        if (member(resource, "text").is_string()) return note(type, {uri}) + "\n" + text_of(resource, "text");
        return note(type, {uri, text_of(resource, "mimeType"), size_of(text_of(resource, "blob")), "not shown"});
    }
    if (member(block, "text").is_string()) return text_of(block, "text");
    return note("content of an unknown kind", {type, "not shown"});
}

// Servers repeat their structured content in the blocks: as JSON, with any spacing and escapes, or as the plain text
// that it wraps. The first values are enough to tell, and the budget bounds the search.
bool is_told(const Json& value, std::string_view told, int& budget) {
    if (value.is_structured()) {
        return std::all_of(value.begin(), value.end(), [&](const Json& part) { return is_told(part, told, budget); });
    }
    if (--budget < 0 || value.is_null()) return true;
    if (!value.is_string()) return contains(told, dump_compact(value));
    const std::string_view start = std::string_view(value.get_ref<const std::string&>()).substr(0, 64);
    const auto escaped = std::ranges::find_if(
        start, [](char byte) { return byte < ' ' || byte > '~' || contains("\"\\/<>&", {&byte, 1}); });
    return contains(told, {start.begin(), escaped});
}

}  // namespace

std::string text_of_result(const Json& result) {
    const Json& content = member(result, "content");
    std::string text;
    const auto add = [&](const std::string& part) { text += text.empty() ? part : "\n" + part; };
    if (content.is_object()) {
        add(text_of_block(content));
    } else {
        for (const Json& block : content) add(text_of_block(block));
    }

    const Json& structured = member(result, "structuredContent");
    int budget = 100;
    if (!structured.is_null() && (text.empty() || !is_told(structured, dump_compact(content), budget))) {
        add(dump_spaced(structured));
    }
    return text;
}

}  // namespace surefoot::mcp
