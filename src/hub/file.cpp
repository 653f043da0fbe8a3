#include "hub/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "base/error.h"

namespace surefoot::hub {
namespace {

constexpr std::string_view space_cure = "free some space, or set SUREFOOT_MODELS to a folder on another disk";

}  // namespace

File::File(std::filesystem::path path, Access access)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_CLOEXEC | (access == Access::Read ? O_RDONLY : O_RDWR | O_CREAT), 0666)) {
    if (descriptor_ < 0) fail(access == Access::Read ? "read" : "write");
}

File::~File() { close(descriptor_); }

std::uint64_t File::size() const {
    struct stat status = {};
    if (fstat(descriptor_, &status) != 0) fail("read");
    return static_cast<std::uint64_t>(status.st_size);
}

void File::read(std::uint64_t offset, std::span<char> bytes) const {
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t count = pread(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
        if (count < 0 && errno != EINTR) fail("read");
        if (count == 0) throw Error(ErrorCode::InvalidModel, path_.string() + " is truncated; download it again");
        if (count > 0) done += static_cast<std::size_t>(count);
    }
}

void File::write(std::uint64_t offset, std::span<const char> bytes) const {
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t count = pwrite(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
        if (count < 0 && errno != EINTR) fail("write");
        if (count > 0) done += static_cast<std::size_t>(count);
    }
}

void File::resize(std::uint64_t size) const {
    if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail("write");
}

void File::sync() const {
    if (fsync(descriptor_) != 0) fail("write");
}

bool File::try_lock() const {
    if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
    if (errno != EWOULDBLOCK && errno != EINTR) fail("lock");
    return false;
}

void File::fail(std::string_view action) const {
    const int code = errno;
    std::string message =
        fmt::format("cannot {} {}: {}", action, path_.string(), std::generic_category().message(code));
    if (code == ENOSPC || code == EDQUOT || code == EFBIG) message += fmt::format("; {}", space_cure);
    throw Error(code == ENOENT ? ErrorCode::NotFound : ErrorCode::Io, message);
}

void require_space(const std::filesystem::path& folder, std::uint64_t bytes) {
    std::error_code unknown;
    const std::filesystem::space_info space = std::filesystem::space(folder, unknown);
    // Some network file systems report a capacity of zero. A write will tell.
    if (unknown || space.capacity == 0 || space.available >= bytes) return;
    throw Error(ErrorCode::Io, fmt::format("the disk is too full: {} needs {} and {} is free; {}", folder.string(),
                                           spell_bytes(bytes), spell_bytes(space.available), space_cure));
}

std::string spell_bytes(std::uint64_t bytes) {
    if (bytes < 1000) return fmt::format("{} B", bytes);
    auto value = static_cast<double>(bytes) / 1000;
    std::string_view prefixes = "kMGTPE";
    for (; value >= 999.5; value /= 1000) prefixes.remove_prefix(1);
    return fmt::format("{:.{}f} {}B", value, value < 9.95 ? 1 : 0, prefixes.front());
}

}  // namespace surefoot::hub
