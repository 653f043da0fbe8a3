#include "constraint/schema/references.h"

#include <charconv>
#include <filesystem>

#include "base/json.h"
#include "constraint/outline.h"

namespace surefoot::schema {
namespace {

std::string text_at(const Json& schema, std::string_view name) {
    const auto it = schema.find(name);
    return it != schema.end() && it->is_string() ? it->get<std::string>() : std::string();
}

// Splits at the '#'.
std::pair<std::string, std::string> split_uri(const std::string& uri) {
    const std::size_t hash = uri.find('#');
    return {uri.substr(0, hash), hash == std::string::npos ? "" : uri.substr(hash + 1)};
}

// RFC 3986, section 5.2, for URIs without a fragment.
std::string resolve_uri(const std::string& base, const std::string& reference) {
    if (reference.empty()) return base;
    const std::size_t delimiter = reference.find_first_of(":/?");
    if (delimiter != std::string::npos && reference[delimiter] == ':') return reference;
    const std::size_t after_scheme = base.find(':') + 1;
    if (reference.starts_with("//")) return base.substr(0, after_scheme) + reference;
    const bool has_host = base.compare(after_scheme, 2, "//") == 0;
    const std::size_t path_start = has_host ? std::min(base.find('/', after_scheme + 2), base.size()) : after_scheme;
    const std::filesystem::path path = has_host && path_start == base.size() ? "/" : base.substr(path_start);
    return base.substr(0, path_start) + (path.parent_path() / reference).lexically_normal().generic_string();
}

std::string percent_decoded(std::string_view text) {
    std::string out;
    for (std::size_t i = 0; i < text.size(); ++i) {
        unsigned char byte = 0;
        const char* digits = text.data() + i + 1;
        if (text[i] == '%' && i + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
            out += static_cast<char>(byte);
            i += 2;
        } else {
            out += text[i];
        }
    }
    return out;
}

}  // namespace

References::References(const Json& root, Draft draft) : draft_(draft) {
    const std::string base = "json-schema:///";
    by_uri_[base] = &root;
    index(root, {base, ""});
}

void References::index(const Json& schema, Place place) {
    if (places_.contains(&schema)) return;
    const bool overridden = draft_ <= Draft::V7 && schema.contains("$ref");
    const auto [id, fragment] = split_uri(overridden ? "" : text_at(schema, draft_ == Draft::V4 ? "id" : "$id"));
    if (!id.empty()) {
        place.base = resolve_uri(place.base, id);
        // Which of two schemas with one URI the validator takes is not specified.
        if (const auto [it, added] = by_uri_.emplace(place.base, &schema); !added) it->second = nullptr;
    }
    const std::string dynamic_anchor = text_at(schema, "$dynamicAnchor");
    for (const std::string& anchor : {fragment, text_at(schema, "$anchor"), dynamic_anchor}) {
        if (!anchor.empty()) by_uri_.emplace(place.base + "#" + anchor, &schema);
    }
    if (!dynamic_anchor.empty() || schema.contains("$recursiveAnchor")) ++dynamic_anchors_[dynamic_anchor];

    places_.emplace(&schema, place);
    if (!schema.is_object()) return;
    for (const auto& [name, value] : schema.get_ref<const Json::object_t&>()) {
        const Keyword* keyword = find_keyword(name);
        if (keyword == nullptr) continue;
        for (const Subschema& inner : subschemas(*keyword, value)) {
            index(*inner.schema, {place.base, pointer_to(place.pointer, name) + inner.pointer});
        }
    }
}

const Json* References::resolve(const Json& from, std::string_view keyword) {
    const auto [uri, encoded] = split_uri(text_at(from, keyword));
    const std::string fragment = percent_decoded(encoded);
    if (keyword != "$ref" && dynamic_anchors_[fragment] > 1) return nullptr;
    const bool is_pointer = fragment.empty() || fragment[0] == '/';
    const auto it = by_uri_.find(resolve_uri(places_.at(&from).base, uri) + (is_pointer ? "" : "#" + fragment));
    if (it == by_uri_.end() || it->second == nullptr) return nullptr;
    return is_pointer ? follow(*it->second, fragment) : it->second;
}

const Json* References::follow(const Json& resource, std::string_view pointer) {
    const Json* target = &resource;
    Place place = places_.at(target);
    for (const std::string& step : split_pointer(pointer)) {
        target = child(*target, step);
        if (target == nullptr) return nullptr;
        const auto known = places_.find(target);
        place = known != places_.end() ? known->second : Place{place.base, pointer_to(place.pointer, step)};
    }
    if (!target->is_object() && !target->is_boolean()) return nullptr;
    index(*target, place);
    return target;
}

const Json* References::child(const Json& parent, const std::string& name) {
    if (parent.is_array()) {
        std::size_t position = parent.size();
        std::from_chars(name.data(), name.data() + name.size(), position);
        return position < parent.size() ? &parent[position] : nullptr;
    }
    if (!parent.is_object()) return nullptr;
    // Json searches an object from its start, which is quadratic for thousands of definitions.
    auto& members = members_[&parent];
    if (members.empty()) {
        for (const auto& [key, value] : parent.get_ref<const Json::object_t&>()) members.emplace(key, &value);
    }
    const auto it = members.find(name);
    return it == members.end() ? nullptr : it->second;
}

}  // namespace surefoot::schema
