#include "chat/schema_shape.h"

#include <algorithm>
#include <cstddef>
#include <unordered_map>

#include "base/json.h"

namespace surefoot {
namespace {

constexpr std::size_t most_keys = 512;
constexpr int deepest_key = 6;

const Json* member(const Json& schema, const char* key) {
    const auto found = schema.find(key);
    return found != schema.end() ? &*found : nullptr;
}

const Json* target_of(const Json& schema, const Json& root) {
    const Json* reference = member(schema, "$ref");
    if (reference == nullptr || !reference->is_string() || !reference->get_ref<const std::string&>().starts_with('#'))
        return nullptr;
    try {
        return &root.at(Json::json_pointer(reference->get<std::string>().substr(1)));
    } catch (const Json::exception&) {
        return nullptr;
    }
}

void collect(const Json& schema, const Json& root, int depth, std::size_t& budget, std::vector<std::string>& keys) {
    for (const Json* branch : branches_of(schema, root)) {
        if (depth == deepest_key || budget == 0) return;
        --budget;
        if (const Json* items = member(*branch, "items")) collect(*items, root, depth + 1, budget, keys);
        const Json* properties = member(*branch, "properties");
        if (properties == nullptr || !properties->is_object()) continue;
        for (auto property = properties->begin(); property != properties->end() && keys.size() < most_keys;
             ++property) {
            keys.push_back(property.key());
            collect(*property, root, depth + 1, budget, keys);
        }
    }
}

Json reorder(const Json& value, const Json& schema, const Json& root) {
    if (!value.is_structured()) return value;
    const std::vector<const Json*> branches = branches_of(schema, root);
    if (value.is_array()) {
        const auto list = std::ranges::find_if(branches, [](const Json* branch) { return branch->contains("items"); });
        if (list == branches.end()) return value;
        Json items = Json::array();
        for (const Json& item : value) items.push_back(reorder(item, (*list)->at("items"), root));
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
                fields.emplace_back(property.key(), reorder(*field.mapped(), *property, root));
        }
    }
    for (auto field = value.begin(); field != value.end(); ++field) {
        if (rest.contains(field.key())) fields.emplace_back(field.key(), *field);
    }
    return fields;
}

}  // namespace

std::vector<const Json*> branches_of(const Json& schema, const Json& root) {
    std::vector<const Json*> branches{&schema};
    const auto add = [&](const Json* branch) {
        if (branch != nullptr && branches.size() < most_branches && std::ranges::count(branches, branch) == 0)
            branches.push_back(branch);
    };
    for (std::size_t i = 0; i < branches.size(); ++i) {
        add(target_of(*branches[i], root));
        for (const char* keyword : {"allOf", "anyOf", "oneOf"}) {
            const Json* list = member(*branches[i], keyword);
            if (list == nullptr || !list->is_array()) continue;
            for (const Json& branch : *list) add(&branch);
        }
    }
    return branches;
}

void collect_keys(const Json& root, std::vector<std::string>& keys) {
    std::size_t budget = 4 * most_keys;
    collect(root, root, 0, budget, keys);
}

Json in_declared_order(const Json& value, const Json& root) { return reorder(value, root, root); }

}  // namespace surefoot
