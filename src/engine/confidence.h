// Turns the model's probability of a value into the chance that the value is right.
#pragma once

#include <cstddef>

#include "base/json_fwd.h"

namespace surefoot {

struct ValueEvidence {
    double probability = 1;  // of the value's tokens, among those that the mask allowed
    bool in_text = false;
    bool shared = false;             // another field of its object took the same passage
    std::size_t text_length = 0;     // in characters
    std::size_t names_left_out = 0;  // names and numbers of the text that stand in no value
};

// From 0 to 1, and never lower for a higher probability.
double confidence_in(const Json& value, const ValueEvidence& evidence);

}  // namespace surefoot
