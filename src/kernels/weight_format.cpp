#include "kernels/weight_format.h"

#include <algorithm>
#include <cstring>

namespace surefoot::kernels {
namespace {

constexpr std::size_t word_bytes = 4;

// Moves the fifth bit of column 4q + b to bit q of byte b, where one shift finds it for four columns at once.
std::uint32_t spread_fifth_bits(std::uint32_t bits) {
    // That rotates the five bits of each bit's index, which takes four exchanges of two of them.
    const auto exchange = [&bits](std::uint32_t mask, std::uint32_t distance) {
        const std::uint32_t difference = (bits ^ (bits >> distance)) & mask;
        bits ^= difference ^ (difference << distance);
    };
    exchange(0x0A0A0A0AU, 3);
    exchange(0x00CC00CCU, 6);
    exchange(0x0000F0F0U, 12);
    exchange(0x0000FF00U, 8);
    return bits;
}

template <WeightFormat Format>
void pack_block(const std::byte* block, std::size_t row, std::byte* packed) {
    constexpr FormatTraits traits = traits_of(Format);
    constexpr std::size_t field_bytes = traits.field_bytes;
    constexpr std::size_t head_bytes = traits.fields * field_bytes;
    for (std::size_t field = 0; field < traits.fields; ++field) {
        std::memcpy(packed + (field * panel_rows + row) * field_bytes, block + traits.fields_at + field * field_bytes,
                    field_bytes);
    }
    const std::byte* from = traits.fields_at == 0 ? block + head_bytes : block;
    std::byte* to = packed + head_bytes * panel_rows + row * word_bytes;
    constexpr std::size_t words = (traits.block_bytes - head_bytes) / word_bytes;
    constexpr std::uint32_t sign_bits = Format == WeightFormat::Q8_0 ? 0x80808080U : 0;
    constexpr bool fifth_bits = Format == WeightFormat::Q5_0 || Format == WeightFormat::Q5_1;
#pragma GCC unroll 8
    for (std::size_t index = 0; index < words; ++index) {
        std::uint32_t word = 0;
        std::memcpy(&word, from + index * word_bytes, word_bytes);
        word = fifth_bits && index == 0 ? spread_fifth_bits(word) : word ^ sign_bits;
        std::memcpy(to + index * panel_rows * word_bytes, &word, word_bytes);
    }
}

}  // namespace

void pack_panel(const QuantizedMatrix& source, std::size_t panel, std::byte* packed) {
    const std::size_t row_bytes = source.row_bytes();
    const std::size_t block_bytes = traits_of(source.format).block_bytes;
    const std::size_t rows = std::min(panel_rows, source.rows - panel * panel_rows);
    const std::byte* first_row = source.panel(panel);
    if (rows < panel_rows) std::memset(packed, 0, panel_rows * row_bytes);
    with_format(source.format, [&]<WeightFormat Format>() {
        for (std::size_t offset = 0; offset < row_bytes; offset += block_bytes) {
            for (std::size_t row = 0; row < rows; ++row) {
                pack_block<Format>(first_row + row * row_bytes + offset, row, packed + offset * panel_rows);
            }
        }
    });
}

}  // namespace surefoot::kernels
