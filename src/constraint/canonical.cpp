#include "constraint/canonical.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/json.h"
#include "constraint/schema/keywords.h"

namespace surefoot {
namespace {

using schema::Holds;
using KeyRanks = std::map<std::string_view, int>;  // a key that is not listed has the rank 0

Holds held_by(std::string_view key) {
    const schema::Keyword* keyword = schema::find_keyword(key);
    return keyword != nullptr ? keyword->holds : Holds::Anything;
}

void mend_empty_values(Json& schema) {
    if (schema.is_array() && schema.empty()) schema = Json::object();
    if (!schema.is_object()) return;
    for (auto& [key, value] : schema.get_ref<Json::object_t&>()) {
        const Holds holds = held_by(key);
        if (key == "required" && value.is_object() && value.empty()) value = Json::array();
        if (holds == Holds::NamedSchemas && value.is_array() && value.empty()) value = Json::object();
        if (holds == Holds::Schema || (holds == Holds::SchemaOrList && value.is_object())) {
            mend_empty_values(value);
        } else if (value.is_structured() &&
                   (holds == Holds::Schemas || holds == Holds::SchemaOrList || holds == Holds::NamedSchemas)) {
            for (Json& inner : value) mend_empty_values(inner);
        }
    }
}

template <class Convert>
Json with_ranked_keys(const Json& object, const KeyRanks& ranks, Convert convert) {
    std::vector<std::tuple<int, std::string_view, const Json*>> members;
    for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
        const auto rank = ranks.find(key);
        members.emplace_back(rank != ranks.end() ? rank->second : 0, key, &value);
    }
    std::ranges::sort(members);
    Json::object_t sorted;
    for (const auto& [rank, key, value] : members) sorted.emplace_back(std::string(key), convert(key, *value));
    return sorted;
}

KeyRanks ranks_of_required(const Json& schema) {
    KeyRanks ranks;
    const auto required = schema.find("required");
    if (required == schema.end() || !required->is_array()) return ranks;
    int rank = -static_cast<int>(required->size());
    for (const Json& name : *required) {
        if (name.is_string()) ranks.emplace(name.get_ref<const std::string&>(), rank++);
    }
    return ranks;
}

}  // namespace

Json with_empty_values_mended(Json schema) {
    if (schema.is_object()) mend_empty_values(schema);
    return schema;
}

Json in_canonical_order(const Json& schema) {
    if (schema.is_array()) {
        Json items = Json::array();
        for (const Json& item : schema) items.push_back(in_canonical_order(item));
        return items;
    }
    if (!schema.is_object()) return schema;
    // As in the tools that models were trained on.
    static const KeyRanks usual{{"type", -2},    {"description", -1},         {"properties", 1},
                                {"required", 2}, {"additionalProperties", 3}, {"$defs", 4}};
    return with_ranked_keys(schema, usual, [&](std::string_view keyword, const Json& value) {
        if (held_by(keyword) != Holds::NamedSchemas || !value.is_object()) return in_canonical_order(value);
        return with_ranked_keys(value, keyword == "properties" ? ranks_of_required(schema) : KeyRanks(),
                                [](std::string_view /*name*/, const Json& inner) { return in_canonical_order(inner); });
    });
}

}  // namespace surefoot
