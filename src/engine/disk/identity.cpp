#include "engine/disk/identity.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <fmt/core.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/os/os.h"
#include "model/split.h"

namespace surefoot::disk {
namespace {

// Samples of the content, for file systems whose times are coarse or made up.
constexpr off_t sample_count = 32;
constexpr std::size_t sample_bytes = 4096;

std::string file_identity(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    struct stat found{};
    if (!file.is_open() || fstat(file.get(), &found) != 0 || !S_ISREG(found.st_mode)) return {};
    const timespec& changed = os::status_changed_at(found);
    // The device is left out, since its number may change with each mount.
    std::string identity =
        fmt::format("{} {} {} {}.{}\n", found.st_ino, found.st_size, found.st_mtime, changed.tv_sec, changed.tv_nsec);
    for (off_t sample = 0; sample < sample_count; ++sample) {
        std::string bytes(sample_bytes, '\0');
        if (pread(file.get(), bytes.data(), bytes.size(), found.st_size / sample_count * sample) > 0) identity += bytes;
    }
    return identity;
}

}  // namespace

std::string weights_identity(const std::filesystem::path& file) {
    std::string identity;
    for (const std::filesystem::path& part : parts_of(file)) identity += file_identity(part.string());
    return identity;
}

std::string build_identity() {
    std::string identity = os::build_identity();
    if (identity.empty())
        throw Error(ErrorCode::Unsupported,
                    mention("cache_dir") + " cannot tell this build from others; link it with --build-id");
    return identity;
}

}  // namespace surefoot::disk
