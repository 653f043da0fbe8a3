// What the model reads before it writes, with all else that decides a cached prefix's state.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "base/token.h"
#include "model/decoder.h"

namespace surefoot {

struct Prompt {
    Tokens tokens;  // with the stand-ins of its images; the last is none
    // A prefix that the next turn will share even if it spells this turn differently. Zero if unknown.
    std::size_t stable_length = 0;
    // What comes before the user's first words, such as tools and instructions, which other conversations will share.
    // Zero if unknown.
    std::size_t preamble_length = 0;
    std::vector<PlacedTile> tiles;  // in order
    AdapterId adapter = 0;

    // The cells that it takes in the cache.
    std::size_t size() const { return tokens.size(); }

    // The first that begins there or later, or null.
    const PlacedTile* tile_from(std::size_t index) const {
        const auto found = std::ranges::lower_bound(tiles, index, {}, &PlacedTile::begin);
        return found != tiles.end() ? &*found : nullptr;
    }
};

}  // namespace surefoot
