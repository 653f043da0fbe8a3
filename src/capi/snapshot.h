// A frozen sequence, and its file. docs/c.md describes the format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "engine/manual_sequence.h"

namespace surefoot::capi {

struct Snapshot {
    std::string model;       // its Fingerprint
    std::string options;     // JSON, as the caller wrote it
    std::uint64_t seed = 0;  // which the options may have left to chance
    History history;
    std::string cache_format;
    std::string cache;
};

// Replaces the file in one step. Throws NotFound for a missing folder, or Io.
void write_snapshot(const Snapshot& snapshot, const std::filesystem::path& path);
// Throws NotFound, Io, or a Failure with SUREFOOT_INVALID_SNAPSHOT.
Snapshot read_snapshot(const std::filesystem::path& path);

}  // namespace surefoot::capi
