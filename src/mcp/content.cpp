#include "mcp/content.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <unordered_set>

#include <fmt/core.h>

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

// The strings and numbers anywhere in a value.
void collect_values(const Json& value, std::unordered_set<std::string>& values) {
    if (value.is_structured()) {
        for (const Json& part : value) collect_values(part, values);
    } else if (value.is_string()) {
        values.insert(value.get<std::string>());
    } else if (!value.is_null()) {
        values.insert(value.is_number() ? fmt::format("{}", value.get<double>()) : dump_compact(value));
    }
}

// Most servers repeat their structured content in the blocks: as JSON, or as the plain values that it wraps.
bool says_more(const Json& structured, const Json& content) {
    std::unordered_set<std::string> told{""};
    collect_values(content, told);
    for (const Json& block : content) collect_values(parse_or_null(text_of(block, "text")), told);
    std::unordered_set<std::string> values;
    collect_values(structured, values);
    return std::ranges::any_of(values, [&](const std::string& value) { return !told.contains(value); });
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
    if (!structured.is_null() && (text.empty() || says_more(structured, content))) add(dump_spaced(structured));
    return text;
}

std::vector<ImageContent> images_of_result(const Json& result) {
    std::vector<ImageContent> images;
    for (const Json& block : member(result, "content")) {
        const Json& resource = member(block, "resource");
        if (text_of(block, "type") == "image") images.push_back({text_of(block, "data"), text_of_block(block)});
        if (text_of(resource, "mimeType").starts_with("image/") && resource.contains("blob"))
            images.push_back({text_of(resource, "blob"), text_of_block(block)});
    }
    return images;
}

}  // namespace surefoot::mcp
