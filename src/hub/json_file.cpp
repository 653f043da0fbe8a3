#include "hub/json_file.h"

#include <fmt/core.h>

#include "base/decimal.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text_file.h"
#include "base/utf8.h"

namespace surefoot::hub {

const Json& member(const Json& object, std::string_view key) {
    static const Json null;
    const auto found = object.find(key);
    return found == object.end() ? null : *found;
}

std::uint64_t natural(const Json& number) { return number.get_ref<const Json::number_unsigned_t&>(); }

JsonFile::JsonFile(const std::filesystem::path& path)
    : name_(path.filename()),
      value_(std::make_shared<const Json>(
          std::filesystem::exists(path) ? parse_json(read_text_file(path), path.string()) : Json::object())) {
    if (!value_->is_object()) throw Error(ErrorCode::InvalidModel, path.string() + " must hold a JSON object");
}

JsonFile JsonFile::section(std::string_view key) const {
    if (has(key) && !(*this)[key].is_object()) fail(key, "must be an object");
    JsonFile section = *this;
    section.value_ = {value_, &(*this)[key]};
    return section;
}

bool JsonFile::has(std::string_view key) const { return !(*this)[key].is_null(); }

std::uint32_t JsonFile::count(std::string_view key, std::optional<std::uint32_t> fallback, std::uint32_t most) const {
    if (fallback && !has(key)) return *fallback;
    const double value = positive(key);
    if (value > most || value != static_cast<std::uint32_t>(value)) {
        fail(key, fmt::format("must be a whole number from 1 to {}", most));
    }
    return static_cast<std::uint32_t>(value);
}

double JsonFile::positive(std::string_view key, std::optional<double> fallback) const {
    if (fallback && !has(key)) return *fallback;
    const Json& value = (*this)[key];
    if (!(nearest_double(value) > 0)) fail(key, has(key) ? "must be a positive number" : "is missing");
    return nearest_double(value);
}

bool JsonFile::flag(std::string_view key, bool fallback) const {
    if (has(key) && !(*this)[key].is_boolean()) fail(key, "must be true or false");
    return has(key) ? (*this)[key].get<bool>() : fallback;
}

std::string JsonFile::text(std::string_view key, const std::string& fallback) const {
    if (has(key) && !(*this)[key].is_string()) fail(key, "must be a string");
    return has(key) ? (*this)[key].get<std::string>() : fallback;
}

void JsonFile::fail(std::string_view key, std::string_view fault) const {
    throw Error(ErrorCode::InvalidModel, fmt::format("\"{}\" in {} {}", key, name_, fault));
}

void JsonFile::refuse(std::string_view key) const {
    throw Error(ErrorCode::Unsupported,
                fmt::format("cannot import a model whose {} has \"{}\": {}; look for a GGUF conversion of it", name_,
                            key, to_valid_utf8(dump_spaced((*this)[key]).substr(0, 300))));
}

}  // namespace surefoot::hub
