// Whether and how long the model thinks: from the request and the end of the rendered prompt.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "constraint/guide.h"

namespace surefoot {

struct Thinking {
    std::optional<bool> enabled;        // unset leaves it to the template
    std::optional<std::size_t> budget;  // in tokens
    std::string effort;                 // for templates that know `reasoning_effort`; may be empty

    // Both throw InvalidInput for what is out of range. A budget of -1 is no limit, and 0 switches thinking off.
    void set_budget(double tokens, const std::string& path);
    void set_effort(std::string_view name, const std::string& path);
};

// The state in which generation starts. Where thinking is off and the template did not act on that, it appends an
// empty thought to the prompt.
std::optional<Reasoning> begin_thinking(const Reasoning& markers, const Thinking& thinking, std::string& prompt);

}  // namespace surefoot
