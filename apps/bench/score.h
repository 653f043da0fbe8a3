// Judges an answer against a case's "expected".
//
// With tools, "expected" is {"name", "arguments"}, and each argument lists its accepted values, where "" means that it
// may be left out. Otherwise it is the answer itself, as JSON or as a string. Key order and the spelling of numbers
// do not count; everything else does.
#pragma once

#include <cstddef>

#include "bench/reply.h"
#include "bench/workload.h"

namespace surefoot::bench {

struct Score {
    bool correct = false;
    std::size_t fields = 0;  // the expected record's scalars, or a call's name and arguments; 0 with nothing expected
    std::size_t right_fields = 0;
};

Score score(const Case& item, const Answer& answer);

// Whether the answer so much as begins the call or the JSON that the case demands.
bool heeds_demand(const Case& item, const Answer& answer);

}  // namespace surefoot::bench
