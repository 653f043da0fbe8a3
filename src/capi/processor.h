// Calls a caller's logits processor, for a request or a sequence.
#pragma once

#include <span>
#include <string>

#include "capi/call.h"

namespace surefoot::capi {

struct Processor {
    surefoot_logits_processor function = nullptr;
    void* user = nullptr;

    void operator()(std::span<float> logits, TokenSpan tokens) const {
        if (const int result = function(user, logits.data(), logits.size(), tokens.data(), tokens.size()); result != 0)
            throw Failure(SUREFOOT_CALLBACK_FAILED, "the logits processor returned " + std::to_string(result));
    }
};

}  // namespace surefoot::capi
