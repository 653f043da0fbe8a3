// Keeps the disk cache within its bytes, by evicting the segments that were used longest ago. It is valid for as long
// as the folder is locked.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "engine/disk/folder.h"

namespace surefoot::disk {

class Quota {
public:
    // Removes what killed writers have left, and whatever is over the limit. The folder is locked, and outlives it.
    Quota(const Folder& folder, std::uint64_t limit);

    // Makes room for a file, and counts it. False if that would evict one that was used later, such as its parent.
    bool admit(const std::string& name, const Folder::Status& status);

private:
    struct File {
        std::string name;
        std::uint64_t bytes = 0;
    };
    using Files = std::multimap<Time, File>;

    void evict(Files::iterator file);

    const Folder& folder_;
    std::uint64_t limit_;
    std::uint64_t total_ = 0;
    Files files_;
};

}  // namespace surefoot::disk
