// Finds the longest prefix of a prompt in the disk cache. The folder is the only index, so what other processes have
// stored counts at once.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/token.h"
#include "engine/disk/folder.h"

namespace surefoot::disk {

struct StoredPrefix {
    struct Link {
        std::string name;
        std::size_t end = 0;  // the prompt's tokens in this segment and those before it
    };

    std::vector<Link> chain;
    std::size_t common = 0;  // the longest prefix in any file, which may be out of reach without a checkpoint
    Time used;               // of the lookup

    std::size_t length() const { return chain.empty() ? 0 : chain.back().end; }
};

// Marks the segments that it finds as used. With `in_blocks`, the beginning of a segment is of use without the rest.
StoredPrefix find_stored(const Folder& folder, const std::string& root, TokenSpan tokens, bool in_blocks);

}  // namespace surefoot::disk
