// What the model reads before it writes. All else that decides a cached prefix's state, such as an image, belongs here
// too.
#pragma once

#include <cstddef>

#include "base/token.h"

namespace surefoot {

struct Prompt {
    Tokens tokens;
    // A prefix that the next turn will share even if it spells this turn differently. Zero if unknown.
    std::size_t stable_length = 0;
    // What comes before the user's first words, such as tools and instructions, which other conversations will share.
    // Zero if unknown.
    std::size_t preamble_length = 0;

    // The cells that it takes in the cache.
    std::size_t size() const { return tokens.size(); }
};

}  // namespace surefoot
