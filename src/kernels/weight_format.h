// The quantized formats that have kernels, and the layout into which their weights are repacked.
//
// A panel is 32 rows. For each block of the format, a panel holds the block's 16-bit scales and then its
// 32-bit words, each for all its rows side by side. So a vector lane is a row, nothing is ever summed across
// lanes, and repacking adds no bytes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace surefoot::kernels {

enum class WeightFormat : std::uint8_t { Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q4_K, Q5_K, Q6_K };

constexpr std::size_t panel_rows = 32;
// The columns that are unpacked at a time, and that share one activation scale.
constexpr std::size_t strip_columns = 32;

// A weight is scale * (code - zero_point), or scale * code - minimum, where the code is unsigned.
struct FormatTraits {
    std::string_view name;  // as ggml spells it
    std::size_t block_columns;
    std::size_t block_bytes;
    std::size_t halves;     // the 16-bit floats in a block; the rest of it is words
    std::size_t halves_at;  // their offset in ggml's block
    int zero_point;         // zero for a format that has minimums
    std::size_t scales_per_strip;
};

constexpr std::array<FormatTraits, 8> format_traits{{
    {"q4_0", 32, 18, 1, 0, 8, 1},
    {"q4_1", 32, 20, 2, 0, 0, 1},
    {"q5_0", 32, 22, 1, 0, 16, 1},
    {"q5_1", 32, 24, 2, 0, 0, 1},
    {"q8_0", 32, 34, 1, 0, 128, 1},
    {"q4_K", 256, 144, 2, 0, 0, 1},
    {"q5_K", 256, 176, 2, 0, 0, 1},
    {"q6_K", 256, 210, 1, 208, 32, 2},
}};

constexpr const FormatTraits& traits_of(WeightFormat format) { return format_traits[static_cast<std::size_t>(format)]; }

// Calls visit.operator()<format>(), so that a format that is known only at run time becomes a constant.
template <std::size_t Index = 0, class Visit>
void with_format(WeightFormat format, const Visit& visit) {
    if constexpr (Index < format_traits.size()) {
        constexpr auto candidate = static_cast<WeightFormat>(Index);
        format == candidate ? visit.template operator()<candidate>() : with_format<Index + 1>(format, visit);
    }
}

struct PackedMatrix {
    WeightFormat format{};
    std::size_t rows = 0;
    std::size_t columns = 0;  // a multiple of the format's block_columns
    std::byte* data = nullptr;

    std::size_t row_bytes() const { return columns / traits_of(format).block_columns * traits_of(format).block_bytes; }
    std::size_t panels() const { return (rows + panel_rows - 1) / panel_rows; }
    std::size_t bytes() const { return panels() * panel_rows * row_bytes(); }
    std::byte* panel(std::size_t index) const { return data + index * panel_rows * row_bytes(); }
};

// Fills one panel from `source`, the whole matrix in ggml's layout. Rows past the last are zero.
void pack_panel(const PackedMatrix& matrix, std::size_t panel, const std::byte* source);

}  // namespace surefoot::kernels
