#include "engine/disk/quota.h"

#include <algorithm>

#include "engine/disk/segment.h"

namespace surefoot::disk {

Quota::Quota(const Folder& folder, std::uint64_t limit) : folder_(folder), limit_(limit) {
    // A file from before the clock was set back would otherwise never go.
    const Time future = std::chrono::system_clock::now() + std::chrono::minutes(1);
    for (const std::string& name : folder.names()) {
        if (!is_segment_name(name) && !is_unfinished_name(name)) continue;
        const std::optional<Folder::Status> status = folder.status(name);
        if (!status) continue;
        if (is_unfinished_name(name)) {
            folder.remove(name);  // a living writer would hold the lock
        } else {
            files_.emplace(status->used > future ? Time() : status->used, File{name, status->bytes});
            total_ += status->bytes;
        }
    }
    while (total_ > limit_) evict(files_.begin());
}

bool Quota::admit(const std::string& name, const Folder::Status& status) {
    const auto replaced = std::ranges::find(files_, name, [](const auto& file) -> auto& { return file.second.name; });
    if (replaced != files_.end()) evict(replaced);

    auto kept = files_.begin();
    for (std::uint64_t total = total_ + status.bytes; total > limit_; ++kept) {
        if (kept == files_.end() || kept->first >= status.used) return false;
        total -= kept->second.bytes;
    }
    while (files_.begin() != kept) evict(files_.begin());
    files_.emplace(status.used, File{name, status.bytes});
    total_ += status.bytes;
    return true;
}

void Quota::evict(Files::iterator file) {
    folder_.remove(file->second.name);
    total_ -= file->second.bytes;
    files_.erase(file);
}

}  // namespace surefoot::disk
