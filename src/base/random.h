// Unpredictable numbers, for seeds and ids.
#pragma once

#include <cstdint>
#include <random>

namespace surefoot {

inline std::uint64_t random_bits() {
    std::random_device device;
    return std::uint64_t{device()} << 32 | device();
}

}  // namespace surefoot
