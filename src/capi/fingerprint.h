// The SHA-256 of a loaded model's file, which ties a snapshot to it. Safe to share between threads.
#pragma once

#include <cstddef>
#include <deque>
#include <filesystem>
#include <mutex>
#include <string>

#include "hub/file.h"

namespace surefoot::capi {

class Fingerprint {
public:
    // `file` is the first of `parts`. They stay open, so they may be removed or replaced before they are read.
    Fingerprint(const std::filesystem::path& file, std::size_t parts);

    // Of the parts joined, in hexadecimal. The first call reads them all.
    const std::string& digest() const;

private:
    std::deque<hub::File> files_;
    mutable std::mutex mutex_;
    mutable std::string digest_;
};

}  // namespace surefoot::capi
