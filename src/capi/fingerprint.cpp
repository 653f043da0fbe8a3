#include "capi/fingerprint.h"

#include <vector>

#include "hub/checksum.h"
#include "model/split.h"

namespace surefoot::capi {

Fingerprint::Fingerprint(const std::filesystem::path& file, std::size_t parts) {
    for (const std::filesystem::path& part : parts > 1 ? parts_of(file) : std::vector{file})
        files_.emplace_back(part, hub::File::Access::Read);
}

const std::string& Fingerprint::digest() const {
    const std::scoped_lock lock(mutex_);
    if (!digest_.empty()) return digest_;
    hub::Checksum checksum = hub::Checksum::sha256();
    for (const hub::File& file : files_) checksum.add(file, [](std::uint64_t /*done*/) {});
    return digest_ = checksum.finish();
}

}  // namespace surefoot::capi
