#include "constraint/declared_keys.h"

#include <algorithm>
#include <cstddef>
#include <unordered_map>

#include "base/json.h"
#include "constraint/schema/document.h"

namespace surefoot {
namespace {

constexpr std::size_t most_keys = 512;
constexpr int deepest_key = 6;

const Json* member(const Json& schema, const char* key) {
    const auto found = schema.find(key);
    return found != schema.end() ? &*found : nullptr;
}

void collect(const Json& schema, const schema::Document& document, int depth, std::size_t& budget,
             std::vector<std::string>& keys) {
    for (const Json* branch : document.branches(schema)) {
        if (depth == deepest_key || budget == 0) return;
        --budget;
        if (const Json* items = member(*branch, "items")) collect(*items, document, depth + 1, budget, keys);
        const Json* properties = member(*branch, "properties");
        if (properties == nullptr || !properties->is_object()) continue;
        for (auto property = properties->begin(); property != properties->end() && keys.size() < most_keys;
             ++property) {
            keys.push_back(property.key());
            collect(*property, document, depth + 1, budget, keys);
        }
    }
}

Json reorder(const Json& value, const Json& schema, const schema::Document& document) {
    if (!value.is_structured()) return value;
    const std::vector<const Json*> branches = document.branches(schema);
    if (value.is_array()) {
        const auto list = std::ranges::find_if(branches, [](const Json* branch) { return branch->contains("items"); });
        if (list == branches.end()) return value;
        Json items = Json::array();
        for (const Json& item : value) items.push_back(reorder(item, (*list)->at("items"), document));
        return items;
    }
    std::unordered_map<std::string_view, const Json*> rest;
    for (auto field = value.begin(); field != value.end(); ++field) rest.emplace(field.key(), &*field);
    Json::object_t fields;
    for (const Json* branch : branches) {
        const Json* properties = member(*branch, "properties");
        if (properties == nullptr || !properties->is_object()) continue;
        for (auto property = properties->begin(); property != properties->end(); ++property) {
            if (const auto field = rest.extract(property.key()))
                fields.emplace_back(property.key(), reorder(*field.mapped(), *property, document));
        }
    }
    for (auto field = value.begin(); field != value.end(); ++field) {
        if (rest.contains(field.key())) fields.emplace_back(field.key(), *field);
    }
    return fields;
}

}  // namespace

void collect_keys(const Json& root, std::vector<std::string>& keys) {
    std::size_t budget = 4 * most_keys;
    const schema::Document document(root);
    collect(document.root(), document, 0, budget, keys);
}

Json in_declared_order(const Json& value, const Json& root) {
    const schema::Document document(root);
    return reorder(value, document.root(), document);
}

}  // namespace surefoot
