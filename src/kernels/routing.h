// Which matrix multiplies each row of a product's input, with the rows sorted by matrix and cut into tiles. A plain
// product has one matrix. In a mixture of experts a token has a row for each of its experts, and sorting lets each
// expert's weights be read and unpacked once for all the tokens that chose it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace surefoot::kernels {

// The experts that a router chose.
struct ExpertChoices {
    const std::byte* ids = nullptr;  // 32-bit integers
    std::size_t per_token = 0;
    std::size_t token_stride = 0;  // in bytes
};

class Routing {
public:
    struct Tile {
        std::size_t matrix;
        std::size_t first_row;
        std::size_t rows;  // at most tile_tokens
    };

    // After this, routing so many rows allocates nothing.
    void reserve(std::size_t rows, std::size_t matrices);

    // `inputs` points to the columns of each row, in the order of the output. Each matrix takes an equal share in turn.
    void in_order(std::span<const float* const> inputs, std::size_t matrices = 1);
    // An id that names no expert, which a damaged router can give, goes to the last.
    void to_experts(std::span<const float* const> inputs, std::size_t experts, const ExpertChoices& choices);

    std::span<const Tile> tiles() const { return tiles_; }
    // These are by sorted row.
    std::span<const float* const> inputs() const { return inputs_; }
    std::span<const std::uint32_t> places() const { return places_; }  // in the output

private:
    void add_tiles(std::size_t matrix, std::size_t first_row, std::size_t rows);

    std::vector<Tile> tiles_;
    std::vector<const float*> inputs_;
    std::vector<std::uint32_t> places_;
    std::vector<std::size_t> next_row_;  // by matrix, while sorting
};

}  // namespace surefoot::kernels
