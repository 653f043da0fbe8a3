#include "capi/fingerprint.h"

#include <fmt/core.h>

#include "hub/checksum.h"

namespace surefoot::capi {

Fingerprint::Fingerprint(const std::filesystem::path& file, std::size_t parts) {
    files_.emplace_back(file, hub::File::Access::Read);
    const std::string stem = file.string().substr(0, file.string().rfind("-00001-of-"));
    for (std::size_t part = 2; part <= parts; ++part) {
        files_.emplace_back(fmt::format("{}-{:05}-of-{:05}.gguf", stem, part, parts), hub::File::Access::Read);
    }
}

const std::string& Fingerprint::digest() const {
    const std::scoped_lock lock(mutex_);
    if (!digest_.empty()) return digest_;
    hub::Checksum checksum = hub::Checksum::sha256();
    for (const hub::File& file : files_) checksum.add(file, [](std::uint64_t /*done*/) {});
    return digest_ = checksum.finish();
}

}  // namespace surefoot::capi
