#include "base/fields.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include "base/constraining.h"
#include "base/decimal.h"
#include "base/json.h"

namespace surefoot {

Fields::Fields(const Json& object, std::string path, UnknownFields* unknown)
    : object_(&object), path_(std::move(path)), unknown_(unknown) {
    if (!object.is_object()) {
        throw Error(ErrorCode::InvalidInput, (path_.empty() ? "the request" : path_) + " must be a JSON object", path_);
    }
}

std::string Fields::path_of(std::string_view name) const {
    return fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", name);
}

Error Fields::error(std::string_view name, std::string_view complaint, ErrorCode code) const {
    return Error::at(path_of(name), complaint, code);
}

const Json* Fields::find(std::string_view name) {
    const auto field = object_->find(name);
    if (field == object_->end() || field->is_null()) return nullptr;
    known_.emplace_back(field.key());
    return &*field;
}

std::optional<std::string> Fields::text(std::string_view name) {
    const Json* value = find(name);
    if (value == nullptr) return std::nullopt;
    if (!value->is_string()) throw error(name, "must be a string");
    return value->get<std::string>();
}

std::string Fields::required_text(std::string_view name) {
    std::optional<std::string> value = text(name);
    if (!value) throw error(name, "is required");
    return std::move(*value);
}

std::optional<bool> Fields::flag(std::string_view name) {
    const Json* value = find(name);
    if (value == nullptr) return std::nullopt;
    if (!value->is_boolean()) throw error(name, "must be true or false");
    return value->get<bool>();
}

std::optional<double> Fields::number(std::string_view name, double least, double most) {
    const Json* value = find(name);
    if (value == nullptr) return std::nullopt;
    if (!(nearest_double(*value) >= least && nearest_double(*value) <= most)) {
        throw error(name, fmt::format("must be a number from {} to {}", least, most));
    }
    return nearest_double(*value);
}

std::optional<std::int64_t> Fields::integer(std::string_view name, std::int64_t least, std::int64_t most) {
    const Json* value = find(name);
    if (value == nullptr) return std::nullopt;
    // Some languages write every number with a fraction.
    const bool whole = value->is_number() && std::trunc(value->get<double>()) == value->get<double>();
    if (!whole || value->get<double>() < static_cast<double>(least) ||
        value->get<double>() > static_cast<double>(most)) {
        throw error(name, fmt::format("must be an integer from {} to {}", least, most));
    }
    return value->get<std::int64_t>();
}

std::optional<Fields> Fields::object(std::string_view name) {
    const Json* value = find(name);
    if (value == nullptr) return std::nullopt;
    // PHP writes an empty map as an empty list.
    static const Json nothing = Json::object();
    return Fields(value->is_array() && value->empty() ? nothing : *value, path_of(name), unknown_);
}

Fields Fields::required_object(std::string_view name) {
    std::optional<Fields> value = object(name);
    if (!value) throw error(name, "is required");
    return std::move(*value);
}

const Json* Fields::array(std::string_view name, std::size_t most) {
    const Json* value = find(name);
    if (value != nullptr && !value->is_array()) throw error(name, "must be an array");
    if (value != nullptr && value->size() > most)
        throw error(name, fmt::format("may have at most {} items", most), ErrorCode::TooLarge);
    return value;
}

std::vector<Fields> Fields::objects(std::string_view name, std::size_t most) {
    std::vector<Fields> items;
    if (const Json* values = array(name, most)) {
        for (const Json& value : *values)
            items.emplace_back(value, fmt::format("{}[{}]", path_of(name), items.size()), unknown_);
    }
    return items;
}

std::vector<std::string> Fields::texts(std::string_view name, std::size_t most) {
    const Json* value = find(name);
    if (value == nullptr) return {};
    if (value->is_string()) return {value->get<std::string>()};
    if (!value->is_array() ||
        !std::all_of(value->begin(), value->end(), [](const Json& item) { return item.is_string(); })) {
        throw error(name, "must be a string or an array of strings");
    }
    return array(name, most)->get<std::vector<std::string>>();
}

void Fields::ignore(std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) find(name);
}

void Fields::refuse_others() const {
    constexpr std::size_t most_ignored = 20000;
    for (auto field = object_->begin(); field != object_->end(); ++field) {
        if (!field->is_null() && std::ranges::count(known_, field.key()) == 0) {
            // The name is the user's own text, so no front end may take it for one of its settings.
            const std::string path = path_of(field.key());
            if (unknown_ == nullptr || unknown_->strict)
                throw Error(ErrorCode::Unsupported, path + " is not supported here; leave it out", path);
            if (const std::optional<Error> refusal = refusal_if_constraining(path, field.key(), *field))
                throw Error(*refusal);
            if (unknown_->ignored.size() >= most_ignored)
                throw Error(ErrorCode::TooLarge, fmt::format("a request may have {} unknown fields", most_ignored));
            unknown_->ignored.push_back(path);
        }
    }
}

}  // namespace surefoot
