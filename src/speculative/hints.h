// What a request knows about its answer beforehand. It changes only the speed.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace surefoot {

// The rest of a longer prediction is not drafted from, since indexing it would hold up the step.
inline constexpr std::size_t most_prediction_bytes = std::size_t{256} << 10;

struct Hints {
    std::vector<std::string> keys;  // a schema's property names, in their declared order
    std::string prediction;         // text that the answer is expected to repeat
};

}  // namespace surefoot
