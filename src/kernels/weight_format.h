// The quantized formats that have kernels, and the layout into which their weights are repacked.
//
// A panel is 32 rows. For each block of the format, a panel holds the block's short fields and then its
// 32-bit words, each for all its rows side by side. So a vector lane is a row, nothing is ever summed across
// lanes, and repacking adds no bytes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace surefoot::kernels {

enum class WeightFormat : std::uint8_t {
    Q4_0,
    Q4_1,
    Q5_0,
    Q5_1,
    Q8_0,
    Q2_K,
    Q3_K,
    Q4_K,
    Q5_K,
    Q6_K,
    IQ4_NL,
    IQ4_XS,
    MXFP4,
};

constexpr std::size_t panel_rows = 32;
// The columns that are unpacked at a time, and that share one activation scale.
constexpr std::size_t strip_columns = 32;

// A weight is scale * (code - zero_point), or scale * code - minimum, where the code is unsigned.
struct FormatTraits {
    std::string_view name;  // as ggml spells it
    std::size_t block_columns;
    std::size_t block_bytes;
    // A block's scales are a few short fields, mostly 16-bit floats. The rest of it is words.
    std::size_t fields;
    std::size_t field_bytes;
    std::size_t fields_at;  // their offset in ggml's block: its start or its end
    int zero_point;         // zero for a format that has minimums
    std::size_t scales_per_strip;

    // Codes that fill their bytes: a strip's products can outgrow 16 bits.
    constexpr bool wide() const { return zero_point == 128; }
};

constexpr std::array<FormatTraits, 13> format_traits{{
    {"q4_0", 32, 18, 1, 2, 0, 8, 1},
    {"q4_1", 32, 20, 2, 2, 0, 0, 1},
    {"q5_0", 32, 22, 1, 2, 0, 16, 1},
    {"q5_1", 32, 24, 2, 2, 0, 0, 1},
    {"q8_0", 32, 34, 1, 2, 0, 128, 1},
    {"q2_K", 256, 84, 2, 2, 80, 0, 2},
    {"q3_K", 256, 110, 1, 2, 108, 4, 2},
    {"q4_K", 256, 144, 2, 2, 0, 0, 1},
    {"q5_K", 256, 176, 2, 2, 0, 0, 1},
    {"q6_K", 256, 210, 1, 2, 208, 32, 2},
    {"iq4_nl", 32, 18, 1, 2, 0, 128, 1},
    {"iq4_xs", 256, 136, 2, 2, 0, 128, 1},
    {"mxfp4", 32, 17, 1, 1, 0, 12, 1},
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

// One matrix, or the first of a layer's experts, which lie one after another.
struct QuantizedMatrix {
    WeightFormat format{};
    std::size_t rows = 0;
    std::size_t columns = 0;  // a multiple of the format's block_columns
    const std::byte* data = nullptr;
    bool packed = true;  // in panels; or else row after row, as in the file

    std::size_t row_bytes() const { return columns / traits_of(format).block_columns * traits_of(format).block_bytes; }
    std::size_t panel_bytes() const { return panel_rows * row_bytes(); }
    std::size_t panels() const { return (rows + panel_rows - 1) / panel_rows; }
    std::size_t bytes() const { return packed ? panels() * panel_bytes() : rows * row_bytes(); }
    const std::byte* panel(std::size_t index) const { return data + index * panel_bytes(); }

    QuantizedMatrix expert(std::size_t index) const { return {format, rows, columns, data + index * bytes(), packed}; }
};

// Writes one panel of a matrix that is not packed. Rows past the last are zero.
void pack_panel(const QuantizedMatrix& source, std::size_t panel, std::byte* packed);

}  // namespace surefoot::kernels
