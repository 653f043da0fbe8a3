// Where the disk cache is, and how large it may grow.
#pragma once

#include <cstdint>
#include <filesystem>

namespace surefoot::disk {

struct Options {
    std::filesystem::path folder;
    std::uint64_t bytes = 4'000'000'000;  // of all models and processes that use the folder
};

}  // namespace surefoot::disk
