// The tokens that the model found likely after the last one, two and three tokens, averaged over the rows of logits
// that it has been shown. Its size is fixed; a new context takes the place of one that was met seldom.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/token.h"

namespace surefoot {

struct Successor {
    Token token = 0;
    float probability = 0;
};
using Successors = std::vector<Successor>;

// The likeliest few tokens of a row, best first, as if there were no others. Empty for a row without a finite best.
Successors successors_in(std::span<const float> logits);

// Adds the probability to that token's, or appends it.
void add_to(Successors& sum, Successor part);

class SuccessorTable {
public:
    static constexpr std::size_t longest_context = 3;

    // The average follows about the last `memory` rows of each context.
    SuccessorTable(std::size_t contexts, std::uint16_t memory);
    // One that can serve a whole engine: at most 16 MiB.
    static SuccessorTable for_vocabulary(std::size_t tokens);

    void record(TokenSpan context, std::span<const Successor> successors);
    // A longer context counts for more, as far as it has been met often.
    Successors after(TokenSpan context) const;

    std::size_t bytes() const { return entries_.size() * sizeof(Entry); }
    // The entries in use. Any bytes can be loaded without harm: false if they are not of a table of this size.
    std::string save() const;
    bool load(std::string_view saved);

private:
    static constexpr std::size_t width = 10;
    static constexpr std::size_t ways = 4;

    struct Entry {
        std::uint16_t tag = 0;
        std::uint16_t rows = 0;                     // zero in a free entry
        std::array<std::uint16_t, width> shares{};  // of 65535, falling
        std::array<Token, width> tokens{};
    };

    // The entry of a context, or else the one that it would replace.
    struct Place {
        std::size_t index;
        std::uint16_t tag;
        bool found;
    };
    Place place_of(TokenSpan context) const;
    void average_in(Entry& entry, std::span<const Successor> successors) const;

    std::vector<Entry> entries_;
    std::uint16_t memory_;
};

}  // namespace surefoot
