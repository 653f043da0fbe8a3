#include "constraint/schema_file.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text_file.h"
#include "base/yaml.h"
#include "constraint/limits.h"
#include "constraint/schema/keywords.h"

namespace surefoot {
namespace {

Json parse(const std::string& text, const std::string& name) {
    const std::size_t first = text.find_first_not_of(" \t\n");
    if (first == std::string::npos) throw Error(ErrorCode::InvalidInput, fmt::format("{} is empty", name));
    // Indentation and comments are not counted against a schema, so a file may be larger than one.
    if (text.size() > 8 * limits::schema_bytes) {
        throw Error(ErrorCode::TooLarge, fmt::format("{} is larger than {} MiB", name, 8 * limits::schema_bytes >> 20));
    }
    // YAML would read broken JSON, comments and all, as something else.
    const bool json = name.ends_with(".json") || std::string_view("{[/").find(text[first]) != std::string_view::npos;
    return json && !name.ends_with(".yaml") && !name.ends_with(".yml") ? parse_json(text, name)
                                                                       : parse_yaml(text, name);
}

bool constrains(const Json& object) {
    return std::ranges::any_of(object.items(), [](const auto& entry) {
        const schema::Keyword* keyword = schema::find_keyword(entry.key());
        return keyword != nullptr && keyword->constrains();
    });
}

Json unwrapped(const Json& value, const std::string& name) {
    if (value.is_array() && value.size() == 1 && value[0].is_object() && value[0].contains("type") &&
        value[0]["type"] == "function") {
        return unwrapped(value[0], name);
    }
    if (value.is_boolean()) return value;
    if (!value.is_object()) {
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("{} must hold one schema, an object, but at line 1, column 1 starts a value of type {}",
                                name, value.type_name()));
    }
    const Json type = value.value("type", Json());
    const bool wrapper = type == "json_schema" || type == "json_object" || type == "function";
    if (!wrapper && constrains(value)) return value;
    for (const char* key :
         {"response_format", "json_schema", "function", "schema", "parameters", "input_schema", "inputSchema"}) {
        if (value.contains(key) && (value[key].is_object() || value[key].is_boolean())) {
            return unwrapped(value[key], name);
        }
    }
    if (type == "json_object") return Json::object({{"type", "object"}});
    if (wrapper || value.contains("name")) {
        throw Error(
            ErrorCode::InvalidInput,
            fmt::format("{} looks like a response_format or a function, but has no \"schema\" or \"parameters\"",
                        name));
    }
    return value;
}

}  // namespace

Json read_schema_file(const std::string& path) {
    const std::string name = path == "-" ? "standard input" : path;
    return read_schema_text(read_text_file(path), name);
}

Json read_schema_text(const std::string& text, const std::string& name) { return unwrapped(parse(text, name), name); }

}  // namespace surefoot
