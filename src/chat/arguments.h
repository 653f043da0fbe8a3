// The arguments of one call, read from a reply that may still be growing.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace surefoot {

struct Arguments {
    // Where one value stands in the reply, for a format that is not JSON.
    struct Place {
        std::string key;
        std::size_t begin = 0;
        std::size_t end = 0;
    };

    std::string json;  // more of the reply only appends to it
    std::size_t begin = 0;
    std::size_t end = 0;
    bool complete = false;
    std::vector<Place> places;
};

}  // namespace surefoot
