// What the fuzz targets share. A target may refuse its input with an Error; anything else that it throws is a finding.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "base/error.h"

namespace surefoot::testing {

// Each target defines it.
void fuzz(std::string_view input);

inline void require(bool holds, std::string_view claim) {
    if (holds) return;
    std::fprintf(stderr, "this does not hold: %.*s\n", static_cast<int>(claim.size()), claim.data());
    std::abort();
}

}  // namespace surefoot::testing

// NOLINTNEXTLINE(misc-definitions-in-headers): each program includes this once
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    try {
        surefoot::testing::fuzz({reinterpret_cast<const char*>(data), size});
    } catch (const surefoot::Error& error) {
        surefoot::testing::require(error.code() != surefoot::ErrorCode::Internal, error.what());
    }
    return 0;
}
