// A hash of a text. Journals hold its values, so they must never change.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/hash.h"

namespace surefoot::extract {

using Digest = std::uint64_t;

constexpr Digest digest_of(std::string_view text) {
    Digest digest = 0;
    for (const char byte : text) digest = mix(digest ^ static_cast<unsigned char>(byte));
    return digest;
}

}  // namespace surefoot::extract
