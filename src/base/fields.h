// Reads the fields of a JSON object in a request. Every error names its field, and so does a field that nobody read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/json_fwd.h"

namespace surefoot {

// What becomes of a request's fields that nobody read.
struct UnknownFields {
    bool strict = true;                // they are refused
    std::vector<std::string> ignored;  // otherwise, their paths
};

// A null counts as absent. The JSON must outlive the reader.
class Fields {
public:
    // `path` is the object's own name, such as "messages[2]"; it is empty for the request.
    // Without `unknown`, which must outlive the reader and those that it makes, it is strict.
    Fields(const Json& object, std::string path, UnknownFields* unknown = nullptr);

    const Json* find(std::string_view name);
    std::optional<std::string> text(std::string_view name);
    std::string required_text(std::string_view name);
    std::optional<bool> flag(std::string_view name);
    std::optional<double> number(std::string_view name, double least, double most);
    std::optional<std::int64_t> integer(std::string_view name, std::int64_t least, std::int64_t most);
    std::optional<Fields> object(std::string_view name);
    Fields required_object(std::string_view name);
    std::vector<Fields> objects(std::string_view name, std::size_t most);
    // One string, or an array of them.
    std::vector<std::string> texts(std::string_view name, std::size_t most);

    // For fields that cannot change the output.
    void ignore(std::initializer_list<std::string_view> names);
    // Throws Unsupported for the first field that was neither read nor ignored, or notes it in UnknownFields.
    void refuse_others() const;

    const std::string& path() const { return path_; }
    const Json& json() const { return *object_; }
    std::string path_of(std::string_view name) const;
    // The message is the field's path followed by `complaint`.
    Error error(std::string_view name, std::string_view complaint, ErrorCode code = ErrorCode::InvalidInput) const;

private:
    const Json* array(std::string_view name, std::size_t most);

    const Json* object_;
    std::string path_;
    UnknownFields* unknown_;
    std::vector<std::string_view> known_;
};

}  // namespace surefoot
