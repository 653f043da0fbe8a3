#include "mcp/headers.h"

#include <openssl/evp.h>

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "mcp/message.h"

namespace surefoot::mcp {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, word) > 0;
}

bool fits_a_header(const Json& type) {
    const auto is_simple = [](const Json& one) { return one == "string" || one == "integer" || one == "boolean"; };
    if (!type.is_array()) return is_simple(type);
    return std::any_of(type.begin(), type.end(), is_simple) &&
           std::all_of(type.begin(), type.end(), [&](const Json& one) { return is_simple(one) || one == "null"; });
}

class MarkFinder {
public:
    // `reachable` says that nothing but `properties` leads here.
    void walk(const Json& schema, bool reachable) {
        if (schema.is_array()) {
            for (const Json& element : schema) walk(element, false);
        }
        if (!schema.is_object()) return;
        for (const auto& [keyword, value] : schema.get_ref<const Json::object_t&>()) {
            if (keyword == "x-mcp-header") {
                add(schema, reachable);
            } else if (is_one_of(keyword,
                                 {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"})) {
                walk_named(value, reachable && keyword == "properties");
            } else if (!is_one_of(keyword, {"const", "default", "enum", "examples"})) {
                walk(value, false);
            }
        }
    }

    std::vector<MirroredArgument> found;

private:
    void walk_named(const Json& schemas, bool reachable) {
        if (!schemas.is_object()) return;
        for (const auto& [name, schema] : schemas.get_ref<const Json::object_t&>()) {
            path_.push_back(name);
            walk(schema, reachable);
            path_.pop_back();
        }
    }

    void add(const Json& schema, bool reachable) {
        const std::string name = text_of(schema, "x-mcp-header");
        const auto require = [&](bool holds, const char* fault) {
            if (!holds) throw Error(ErrorCode::InvalidInput, fmt::format("its x-mcp-header \"{}\" {}", name, fault));
        };
        require(is_header_name(name), "is not the name of a header");
        require(reachable && !path_.empty(), "is not on a plain property");
        require(fits_a_header(member(schema, "type")), "is not on a string, an integer or a boolean");
        require(names_.insert(lower_case(name)).second, "is used twice");
        found.push_back({path_, name});
    }

    std::vector<std::string> path_;
    std::set<std::string> names_;
};

}  // namespace

bool is_header_name(std::string_view name) {
    return !name.empty() && lower_case(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~") ==
                                std::string::npos;
}

std::string header_value(std::string_view text) {
    const bool printable = std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; });
    if (printable && trim(text) == text && !(text.starts_with("=?base64?") && text.ends_with("?="))) {
        return std::string(text);
    }
    std::string encoded((text.size() + 2) / 3 * 4, '\0');
    EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                    reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
    return fmt::format("=?base64?{}?=", encoded);
}

std::vector<MirroredArgument> mirrored_arguments(const Json& input_schema) {
    MarkFinder finder;
    finder.walk(input_schema, true);
    return std::move(finder.found);
}

Headers headers_of(const std::vector<MirroredArgument>& mirrored, const Json& arguments) {
    Headers headers;
    for (const MirroredArgument& argument : mirrored) {
        const Json* value = &arguments;
        for (const std::string& step : argument.path) value = &member(*value, step);
        if (value->is_null() || value->is_structured()) continue;
        headers["Mcp-Param-" + argument.name] =
            header_value(value->is_string() ? value->get<std::string>() : dump_compact(*value));
    }
    return headers;
}

}  // namespace surefoot::mcp
