// Whether and how long the model thinks, as a request says it.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace surefoot {

struct Thinking {
    std::optional<bool> enabled;        // unset leaves it to the template
    std::optional<std::size_t> budget;  // in tokens
    std::string effort;                 // for templates that know `reasoning_effort`; may be empty

    // Both throw InvalidInput for what is out of range. A budget of -1 is no limit, and 0 switches thinking off.
    void set_budget(double tokens, const std::string& path);
    void set_effort(std::string_view name, const std::string& path);
};

}  // namespace surefoot
