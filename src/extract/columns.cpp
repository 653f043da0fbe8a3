#include "extract/columns.h"

#include <algorithm>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"

namespace surefoot::extract {
namespace {

constexpr std::size_t deepest_column = 3;  // a schema may be recursive

// Whether a value of this schema can be anything but null or an object of declared keys.
bool allows_more(const Json& schema, bool extra_keys) {
    if (!schema.is_object()) return schema == true;
    const Json type = schema.value("type", Json());
    for (const Json& name : type) {
        if (name != "object" && name != "null") return true;
    }
    if (type == "null") return false;
    if (schema.contains("patternProperties") || schema.contains("enum") || schema.contains("const")) return true;
    const bool declares = !schema.value("properties", Json()).empty();
    if (schema.value("additionalProperties", Json(extra_keys && declares)) != false) return true;
    const auto has = [&](const char* keyword) { return schema.contains(keyword); };
    return !declares && !has("$ref") && !has("allOf") && !has("anyOf") && !has("oneOf");
}

// Removes the value, and the objects that this leaves empty. A null stands for all that is below it.
Json take(Json& value, std::span<const std::string> path) {
    if (path.empty()) return std::exchange(value, nullptr);
    if (!value.is_object() || !value.contains(path.front())) return nullptr;
    Json& inner = value[path.front()];
    Json taken = take(inner, path.subspan(1));
    if (inner.is_null() || inner == Json::object()) value.erase(path.front());
    if (value.empty()) value = nullptr;
    return taken;
}

}  // namespace

Columns::Columns(const Json& schema, bool extra_keys) : extra_keys_(extra_keys) {
    const schema::Document document(schema);
    add({&document.root()}, document, {});
    for (const Path& path : paths_) {
        const char* rest = paths_.size() > 1 ? "other" : "record";
        names_.push_back(path.empty() ? rest : fmt::format("{}", fmt::join(path, ".")));
    }
}

void Columns::add(const std::vector<const Json*>& schemas, const schema::Document& document, const Path& path) {
    nlohmann::ordered_map<std::string, std::vector<const Json*>> properties;
    bool open = false;
    for (const Json* schema : schemas) {
        for (const Json* branch : document.branches(*schema)) {
            open = open || allows_more(*branch, extra_keys_);
            const auto declared = branch->find("properties");
            if (declared == branch->end() || !declared->is_object()) continue;
            for (const auto& property : declared->items()) properties[property.key()].push_back(&property.value());
        }
    }
    const bool spread = !properties.empty() && path.size() < deepest_column && (path.empty() || !open);
    if (spread) {
        for (const auto& [key, inner] : properties) {
            Path below = path;
            below.push_back(key);
            add(inner, document, below);
        }
    }
    if (!spread || open) paths_.push_back(path);
}

std::vector<Json> Columns::values_of(Json record) const {
    std::vector<Json> values;
    values.reserve(paths_.size());
    for (const Path& path : paths_) values.push_back(take(record, path));
    if (record.empty()) return values;
    throw Error(ErrorCode::Unsupported,
                fmt::format("no column holds {} of the record; write JSONL instead", dump_spaced(record)));
}

}  // namespace surefoot::extract
