// An image as a decoder takes it: tiles of embeddings, with tokens around them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "base/image.h"
#include "base/token.h"

namespace surefoot {

// A run of cells that is computed, kept and dropped as a whole.
struct ImageTile {
    // One for each cell, in a prompt and in a slot. They are negative, and are a hash of the image, so whatever
    // compares tokens tells images apart.
    Tokens stand_ins;
    std::size_t positions = 0;  // fewer than its cells, where the model gives them rows and columns
    bool causal = true;         // or else each cell sees all the others
    // A cell's position in each of the rotation's sections, if the tile starts at `first`.
    std::function<std::array<std::int32_t, 4>(std::int32_t first, std::size_t cell)> place;
    // Runs the image encoder, on the decoder's thread. Throws Error.
    std::function<std::vector<float>()> embed;
};

struct PlacedTile {
    std::size_t begin = 0;  // among the tokens
    std::shared_ptr<const ImageTile> tile;

    std::size_t end() const { return begin + tile->stand_ins.size(); }
};

struct ImageLayout {
    Tokens tokens;
    std::vector<PlacedTile> tiles;
};

// It is called from any thread, and reads no pixels.
using LayOutImage = std::function<ImageLayout(const Image&)>;

}  // namespace surefoot
