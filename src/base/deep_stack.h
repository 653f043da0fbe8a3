// llguidance, the validator and Jinja recurse along a grammar's rules, a schema's references and a template's nesting.
// A long chain would overflow the caller's stack and end the process, so such work gets a stack of its own.
#pragma once

#include <cstddef>
#include <functional>

namespace surefoot {

// Runs `work` with room for `levels` levels of that recursion, and passes on what it throws.
void with_deep_stack(std::size_t levels, const std::function<void()>& work);

}  // namespace surefoot
