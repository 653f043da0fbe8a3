#include "kernels/routing.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "kernels/instruction_set.h"
#include "kernels/team.h"

namespace surefoot::kernels {

void Routing::reserve(std::size_t rows, std::size_t matrices) {
    inputs_.reserve(rows);
    places_.reserve(rows);
    next_row_.reserve(matrices);
    tiles_.reserve(rows / tile_tokens + std::min(rows, matrices));
}

// The tiles are of about equal size, so that a batch of 33 does not read all the weights again for one token.
void Routing::add_tiles(std::size_t matrix, std::size_t first_row, std::size_t rows) {
    for (std::size_t tiles = divide_up(rows, tile_tokens); tiles > 0; --tiles) {
        const std::size_t size = std::min(rows, divide_up(rows, tiles * best_group_tokens) * best_group_tokens);
        tiles_.push_back({matrix, first_row, size});
        first_row += size;
        rows -= size;
    }
}

void Routing::in_order(std::span<const float* const> inputs, std::size_t matrices) {
    inputs_.assign(inputs.begin(), inputs.end());
    places_.resize(inputs.size());
    std::iota(places_.begin(), places_.end(), 0);
    tiles_.clear();
    const std::size_t rows = inputs.size() / matrices;
    for (std::size_t matrix = 0; matrix < matrices; ++matrix) add_tiles(matrix, matrix * rows, rows);
}

void Routing::to_experts(std::span<const float* const> inputs, std::size_t experts, const ExpertChoices& choices) {
    const auto for_each_choice = [&](const auto& visit) {
        const std::byte* ids = choices.ids;
        for (std::uint32_t place = 0; place < inputs.size(); ids += choices.token_stride) {
            for (std::size_t choice = 0; choice < choices.per_token; ++choice, ++place) {
                std::uint32_t id = 0;
                std::memcpy(&id, ids + choice * sizeof id, sizeof id);
                visit(place, next_row_[std::min<std::size_t>(id, next_row_.size() - 1)]);
            }
        }
    };
    inputs_.resize(inputs.size());
    places_.resize(inputs.size());
    next_row_.assign(experts, 0);
    for_each_choice([](std::uint32_t /*place*/, std::size_t& count) { ++count; });
    tiles_.clear();
    std::size_t first_row = 0;
    for (std::size_t expert = 0; expert < next_row_.size(); ++expert) {
        const std::size_t rows = std::exchange(next_row_[expert], first_row);
        add_tiles(expert, first_row, rows);
        first_row += rows;
    }
    for_each_choice([&](std::uint32_t place, std::size_t& row) {
        inputs_[row] = inputs[place];
        places_[row++] = place;
    });
}

}  // namespace surefoot::kernels
