#include "engine/disk/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <thread>

#include <fmt/core.h>

#include "base/error.h"
#include "base/os/os.h"

namespace surefoot::disk {
namespace {

Stream stream_of(int descriptor, const char* mode) {
    Stream stream(descriptor < 0 ? nullptr : fdopen(descriptor, mode), std::fclose);
    if (descriptor >= 0 && !stream) close(descriptor);
    return stream;
}

int open_folder(const std::filesystem::path& path) {
    constexpr int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    const int descriptor = open(path.c_str(), flags);
    if (descriptor >= 0 || errno != ENOENT) return descriptor;
    const std::filesystem::path own = path.has_filename() ? path : path.parent_path();
    std::error_code fault;
    if (own.has_parent_path()) std::filesystem::create_directories(own.parent_path(), fault);
    errno = fault.value();
    if (fault || (mkdir(own.c_str(), S_IRWXU) != 0 && errno != EEXIST)) return -1;
    return open(path.c_str(), flags);
}

}  // namespace

Folder::Folder(const std::filesystem::path& path) {
    if (path.empty()) throw Error(ErrorCode::InvalidInput, mention("cache_dir") + " needs a folder");
    const auto refusal = [&](ErrorCode code, const std::string& reason) {
        return Error(code, mention("cache_dir") + fmt::format(" {} cannot be used: {}", path.string(), reason));
    };
    descriptor_.reset(open_folder(path));
    struct stat found{};
    if (!descriptor_.is_open() || fstat(descriptor_.get(), &found) != 0)
        throw refusal(ErrorCode::Io, std::generic_category().message(errno));
    // Whoever can plant a file there decides what the model has read.
    if (found.st_uid != geteuid())
        throw refusal(ErrorCode::InvalidInput, "it belongs to another user; name a folder of your own, or a new one");
    if ((found.st_mode & (S_IWGRP | S_IWOTH)) != 0)
        throw refusal(ErrorCode::InvalidInput, "others can write to it; name a new folder, or a private one");
    if (faccessat(descriptor_.get(), ".", W_OK | X_OK, 0) != 0)
        throw refusal(ErrorCode::Io, std::generic_category().message(errno));
}

std::vector<std::string> Folder::names() const {
    std::vector<std::string> found;
    const int own = openat(descriptor_.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(own < 0 ? nullptr : fdopendir(own), closedir);
    if (!listing) {
        const Descriptor unused(own);
        throw Error(ErrorCode::Io, "cannot list the folder: " + std::generic_category().message(errno));
    }
    while (const dirent* entry = readdir(listing.get())) found.emplace_back(entry->d_name);
    return found;
}

std::optional<Folder::Status> Folder::status(const std::string& name) const {
    struct stat found{};
    if (fstatat(descriptor_.get(), name.c_str(), &found, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(found.st_mode) ||
        found.st_uid != geteuid())
        return std::nullopt;
    const timespec& time = os::modified_at(found);
    // Nanoseconds overflow 292 years from the epoch.
    const bool fits = time.tv_sec >= 0 && time.tv_sec < (std::int64_t{1} << 33);
    return Status{static_cast<std::uint64_t>(found.st_size),
                  fits ? Time(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec)) : Time()};
}

Stream Folder::open(const std::string& name) const {
    return stream_of(openat(descriptor_.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC), "rb");
}

Stream Folder::create(const std::string& name) const {
    constexpr int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    return stream_of(openat(descriptor_.get(), name.c_str(), flags, S_IRUSR | S_IWUSR), "wb");
}

bool Folder::rename(const std::string& from, const std::string& to) const {
    return renameat(descriptor_.get(), from.c_str(), descriptor_.get(), to.c_str()) == 0;
}

void Folder::remove(const std::string& name) const { unlinkat(descriptor_.get(), name.c_str(), 0); }

void Folder::set_used(const std::string& name, Time time) const {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
    const timespec used{.tv_sec = seconds.time_since_epoch().count(), .tv_nsec = (time - seconds).count()};
    utimensat(descriptor_.get(), name.c_str(), std::array{used, used}.data(), AT_SYMLINK_NOFOLLOW);
}

bool Folder::lock(std::chrono::milliseconds patience) const {
    constexpr std::chrono::milliseconds pause(5);
    // A file system without locks is used without them. Writers may then pass the limit, or lose a file.
    for (; flock(descriptor_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; patience -= pause) {
        if (patience.count() <= 0) return false;
        std::this_thread::sleep_for(pause);
    }
    return true;
}

}  // namespace surefoot::disk
