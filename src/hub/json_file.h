// One of the JSON files that describe a checkpoint. As in Python, null and absent are the same.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/json_fwd.h"

namespace surefoot::hub {

// A member of an object; null if there is no such member or no object.
const Json& member(const Json& object, std::string_view key);
// An id, an offset or a size. Throws Json::exception for a fraction or a negative number, as for any wrong type.
std::uint64_t natural(const Json& number);

// The getters throw InvalidModel, naming the file and the key, for a wrong value or a missing one with no fallback.
class JsonFile {
public:
    // A missing file is an empty object.
    explicit JsonFile(const std::filesystem::path& path);

    const Json& root() const { return *value_; }
    const Json& operator[](std::string_view key) const { return member(*value_, key); }
    // The object under `key`, which is empty if there is none.
    JsonFile section(std::string_view key) const;

    bool has(std::string_view key) const;
    // From one to `most`.
    std::uint32_t count(std::string_view key, std::optional<std::uint32_t> fallback = {},
                        std::uint32_t most = 1U << 24) const;
    double positive(std::string_view key, std::optional<double> fallback = {}) const;
    bool flag(std::string_view key, bool fallback) const;
    std::string text(std::string_view key, const std::string& fallback = {}) const;

    [[noreturn]] void fail(std::string_view key, std::string_view fault) const;
    // Throws Unsupported, showing the key and its value.
    [[noreturn]] void refuse(std::string_view key) const;

private:
    std::string name_;
    std::shared_ptr<const Json> value_;
};

}  // namespace surefoot::hub
