// What a request knows about its answer beforehand. It changes only the speed.
#pragma once

#include <string>
#include <vector>

namespace surefoot {

struct Hints {
    std::vector<std::string> keys;  // a schema's property names, in their declared order
    std::string prediction;         // text that the answer is expected to repeat
};

}  // namespace surefoot
