// Whether and how long the model thinks: from the request's fields and the end of the rendered prompt.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/json_fwd.h"
#include "chat/fields.h"
#include "constraint/guide.h"

namespace surefoot {

struct Thinking {
    bool enabled = true;
    std::optional<std::size_t> budget;
};

// Reads `reasoning_effort` and `reasoning_budget`, and tells the template through its `variables`.
Thinking read_thinking(Fields& fields, Json& variables);

// The state in which generation starts. Where thinking is off and the template did not act on that, it appends an
// empty thought to the prompt.
std::optional<Reasoning> begin_thinking(const Reasoning& markers, const Thinking& thinking, std::string& prompt);

}  // namespace surefoot
