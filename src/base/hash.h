// A fast integer hash with fixed values, for noise and for tables. It is not cryptographic.
#pragma once

#include <cstdint>

namespace surefoot {

// One step of SplitMix64.
constexpr std::uint64_t mix(std::uint64_t value) {
    value = (value + 1) * 0x9E3779B97F4A7C15U;
    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9U;
    value = (value ^ (value >> 27)) * 0x94D049BB133111EBU;
    return value ^ (value >> 31);
}

template <class Integers>
constexpr std::uint64_t hash_of(const Integers& values) {
    std::uint64_t hash = 0;
    for (const auto value : values) hash = mix(hash + static_cast<std::uint64_t>(value));
    return hash;
}

}  // namespace surefoot
