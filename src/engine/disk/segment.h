// A file of the disk cache: the state of a run of tokens that follows those of its parent. docs/disk-cache.md has the
// format.
//
// A segment's id is a hash of its parent's id and its tokens, and the first segment's parent is a hash of the cache's
// key. So an id stands for all that decides the state, and files never change.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/token.h"
#include "engine/disk/folder.h"

namespace surefoot::disk {

// Where the cache can be cut anywhere, segments start at multiples of this and are at most this long. Otherwise a
// segment holds a whole prefix.
inline constexpr std::size_t block_tokens = 64;

struct Segment {
    std::string parent;
    Tokens tokens;
    std::string state;
    Time used;

    std::uint64_t file_bytes() const;
};

std::string root_id(std::string_view key);
std::string segment_id(const std::string& parent, TokenSpan tokens);
// It starts with the parent's id.
std::string segment_name(const std::string& parent, TokenSpan tokens);

// Only files with such names are ever read or removed. An unfinished one is still being written, or its writer died.
bool is_segment_name(std::string_view name);
bool is_unfinished_name(std::string_view name);

// The time of use for a segment that starts at `begin`. It is earlier than its parent's, so that it is evicted first.
Time used_at(Time request, std::size_t begin);

// The file appears whole or not at all. Throws Io.
void write_segment(const Folder& folder, const Segment& segment);
// Both give nothing for a file that is missing or damaged, and remove a damaged one.
std::optional<Tokens> read_segment_tokens(const Folder& folder, const std::string& name);
std::optional<std::string> read_segment_state(const Folder& folder, const std::string& name);

}  // namespace surefoot::disk
