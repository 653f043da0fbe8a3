// What the targets ask of any grammar, and of any schema's answers.
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "constraint/schema.h"
#include "fuzz/targets.h"

namespace surefoot::fuzz {

// Runs `action`, which may fail only at a stated limit.
template <class Action>
void require_no_error(std::string_view claim, Action action) {
    try {
        action();
    } catch (const Error& error) {
        require(error.code() == ErrorCode::TooLarge, claim, error.what());
    }
}

// Whether even an exact mask lets this through.
inline bool is_beyond_masks(const Violation& violation) {
    return violation.keyword == "duplicate key" || contains(violation.message, "recursion");
}

}  // namespace surefoot::fuzz
