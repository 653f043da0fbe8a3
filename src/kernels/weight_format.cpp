#include "kernels/weight_format.h"

#include <algorithm>
#include <cstring>

namespace surefoot::kernels {
namespace {

constexpr std::size_t half_bytes = 2;
constexpr std::size_t word_bytes = 4;

// Moves the fifth bit of column 4q + b to bit q of byte b, where one shift finds it for four columns at once.
std::uint32_t spread_fifth_bits(std::uint32_t bits) {
    std::uint32_t spread = 0;
    for (std::uint32_t quad = 0; quad < 8; ++quad) {
        spread |= (((bits >> (4 * quad) & 0xFU) * 0x00204081U) & 0x01010101U) << quad;
    }
    return spread;
}

void pack_block(WeightFormat format, const std::byte* block, std::size_t row, std::byte* packed) {
    const FormatTraits& traits = traits_of(format);
    const std::size_t halves = traits.halves;
    for (std::size_t half = 0; half < halves; ++half) {
        std::memcpy(packed + (half * panel_rows + row) * half_bytes, block + traits.halves_at + half * half_bytes,
                    half_bytes);
    }
    const std::byte* from = traits.halves_at == 0 ? block + halves * half_bytes : block;
    std::byte* to = packed + halves * panel_rows * half_bytes + row * word_bytes;
    const std::size_t words = (traits.block_bytes - halves * half_bytes) / word_bytes;
    const std::uint32_t sign_bits = format == WeightFormat::Q8_0 ? 0x80808080U : 0;
    const bool fifth_bits = format == WeightFormat::Q5_0 || format == WeightFormat::Q5_1;
    for (std::size_t index = 0; index < words; ++index) {
        std::uint32_t word = 0;
        std::memcpy(&word, from + index * word_bytes, word_bytes);
        word = fifth_bits && index == 0 ? spread_fifth_bits(word) : word ^ sign_bits;
        std::memcpy(to + index * panel_rows * word_bytes, &word, word_bytes);
    }
}

}  // namespace

void pack_panel(const PackedMatrix& matrix, std::size_t panel, const std::byte* source) {
    const std::size_t row_bytes = matrix.row_bytes();
    const std::size_t block_bytes = traits_of(matrix.format).block_bytes;
    const std::size_t rows = std::min(panel_rows, matrix.rows - panel * panel_rows);
    const std::byte* first_row = source + panel * panel_rows * row_bytes;
    std::byte* packed = matrix.panel(panel);
    if (rows < panel_rows) std::memset(packed, 0, panel_rows * row_bytes);
    for (std::size_t offset = 0; offset < row_bytes; offset += block_bytes) {
        for (std::size_t row = 0; row < rows; ++row) {
            pack_block(matrix.format, first_row + row * row_bytes + offset, row, packed + offset * panel_rows);
        }
    }
}

}  // namespace surefoot::kernels
