#include "agent/builtin/workspace.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <deque>
#include <memory>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "base/error.h"
#include "base/random.h"

namespace surefoot::agent {
namespace {

namespace fs = std::filesystem;

constexpr int most_links = 40;
constexpr std::size_t most_entries = 200000;  // in one folder
constexpr int most_depth = 64;
constexpr std::string_view is_outside = "is outside the workspace; give a relative path, or . for the top folder";

// Without O_NONBLOCK, opening a FIFO waits for a writer.
constexpr int for_reading = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

Descriptor open_folder(const Descriptor& parent, const std::string& name) {
    return Descriptor(openat(parent.get(), name.c_str(), for_reading | O_DIRECTORY));
}

// Without a slash at the end.
fs::path normal(const fs::path& path) {
    const fs::path whole = path.lexically_normal();
    return whole.has_filename() ? whole : whole.parent_path();
}

std::string joined(const std::string& folder, const std::string& name) {
    return folder.empty() ? name : folder + "/" + name;
}

// Sorted, and at most most_entries of them.
std::vector<std::string> names_in(const Descriptor& folder) {
    std::vector<std::string> names;
    const int own = openat(folder.get(), ".", for_reading);
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(fdopendir(own), closedir);
    if (!stream) {
        const Descriptor unused(own);
        return names;
    }
    while (const dirent* entry = names.size() < most_entries ? readdir(stream.get()) : nullptr) {
        const std::string_view name = entry->d_name;
        if (name != "." && name != "..") names.emplace_back(name);
    }
    std::ranges::sort(names);
    return names;
}

struct Walk {
    const std::function<bool(const Workspace::Entry&)>& visit;
    bool deep = false;
    bool whole = true;

    // Returns false once `visit` has had enough. A folder's own entries come before those of its subfolders.
    bool through(const Descriptor& folder, const std::string& path, int depth) {
        const std::vector<std::string> names = names_in(folder);
        whole = whole && names.size() < most_entries;
        std::vector<std::string> subfolders;
        for (const std::string& name : names) {
            struct stat status{};
            if (fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
            if (!visit({joined(path, name), S_ISDIR(status.st_mode), S_ISREG(status.st_mode)})) return false;
            if (deep && S_ISDIR(status.st_mode) && name != ".git") subfolders.push_back(name);
        }
        return std::ranges::all_of(subfolders, [&](const std::string& name) {
            const Descriptor inner = depth < most_depth ? open_folder(folder, name) : Descriptor();
            whole = whole && inner.is_open();
            return !inner.is_open() || through(inner, joined(path, name), depth + 1);
        });
    }
};

}  // namespace

// Where a path leads: an open folder in the workspace, and the names below it. Those are none for the folder itself,
// one for something in it that is neither a folder nor a link, and any number for something that does not exist yet.
class Workspace::Place {
public:
    Place(const Workspace& workspace, const std::string& path) : workspace_(workspace), path_(path) {
        if (path.find('\0') != std::string::npos) throw Error(ErrorCode::InvalidInput, "a path cannot hold a NUL byte");
        if (path.size() >= PATH_MAX) throw Error(ErrorCode::InvalidInput, "the path is too long");
        // Whoever writes this means the home folder, and a folder named "~" is a trap for whoever removes it.
        if (path == "~" || path.starts_with("~/")) refuse(is_outside);
        follow(path);
        while (!ahead_.empty()) {
            const std::string name = std::move(ahead_.front());
            ahead_.pop_front();
            step(name);
        }
        if (outside_) refuse(is_outside);
    }

    const Descriptor& folder() const { return folders_.empty() ? workspace_.folder_ : folders_.back().second; }
    bool is_folder() const { return names_.empty(); }
    const char* name() const { return names_.back().c_str(); }
    // Empty for a folder, and for what does not exist.
    const std::optional<struct stat>& status() const { return status_; }

    std::string path_from_workspace() const {
        std::string path;
        for (const auto& [name, descriptor] : folders_) path = joined(path, name);
        return is_folder() ? path : joined(path, names_.back());
    }

    void require_file_or_nothing() const {
        if (is_folder()) refuse("is a folder");
        if (status_ && !S_ISREG(status_->st_mode)) refuse("is not a regular file");
    }

    void create_folders() {
        for (; names_.size() > 1; names_.erase(names_.begin())) {
            if (mkdirat(folder().get(), names_.front().c_str(), 0777) != 0 && errno != EEXIST) fail();
            enter(names_.front());
        }
    }

    [[noreturn]] void refuse(std::string_view complaint) const {
        throw Error(ErrorCode::InvalidInput, fmt::format("\"{}\" {}", path_, complaint));
    }

    [[noreturn]] void fail(int cause = errno) const {
        throw Error(cause == ENOENT ? ErrorCode::NotFound : ErrorCode::Io,
                    fmt::format("\"{}\": {}", path_, std::generic_category().message(cause)));
    }

private:
    void follow(const fs::path& path) {
        const fs::path names = path.relative_path();
        ahead_.insert(ahead_.begin(), names.begin(), names.end());
        if (path.is_absolute()) go_to("/");
    }

    // Outside the workspace a path is only spelled out, and the disk is not touched until it comes back in.
    void go_to(const fs::path& path) {
        folders_.clear();
        outside_ = path;
        if (path == workspace_.path_ || path == workspace_.spelling_) outside_.reset();
    }

    void step(const std::string& name) {
        if (status_) fail(ENOTDIR);
        if (name.empty() || name == ".") return;
        if (outside_) {
            go_to(name == ".." ? outside_->parent_path() : *outside_ / name);
        } else if (name == "..") {
            step_up();
        } else if (names_.empty()) {
            step_down(name);
        } else {
            names_.push_back(name);
        }
    }

    void step_up() {
        if (!names_.empty()) {
            names_.pop_back();
        } else if (!folders_.empty()) {
            folders_.pop_back();
        } else {
            go_to(workspace_.path_.parent_path());
        }
    }

    void step_down(const std::string& name) {
        struct stat status{};
        if (fstatat(folder().get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
            if (errno != ENOENT) fail();
            names_.push_back(name);
        } else if (S_ISDIR(status.st_mode)) {
            enter(name);
        } else if (S_ISLNK(status.st_mode)) {
            if (++links_ > most_links) fail(ELOOP);
            std::string target(PATH_MAX, '\0');
            const ssize_t size = readlinkat(folder().get(), name.c_str(), target.data(), target.size());
            if (size < 0) fail();
            follow(target.substr(0, static_cast<std::size_t>(size)));
        } else {
            names_.push_back(name);
            status_ = status;
        }
    }

    void enter(const std::string& name) {
        Descriptor inner = open_folder(folder(), name);
        if (!inner.is_open()) fail();
        folders_.emplace_back(name, std::move(inner));
    }

    const Workspace& workspace_;
    const std::string& path_;
    std::deque<std::string> ahead_;
    int links_ = 0;
    std::optional<fs::path> outside_;
    std::vector<std::pair<std::string, Descriptor>> folders_;  // from the workspace down
    std::vector<std::string> names_;
    std::optional<struct stat> status_;
};

Workspace::Workspace(const fs::path& folder) {
    std::error_code error;
    path_ = fs::canonical(folder, error);
    if (!error) folder_ = Descriptor(open(path_.c_str(), for_reading | O_DIRECTORY));
    if (!folder_.is_open()) {
        const std::string cause = error ? error.message() : std::generic_category().message(errno);
        throw Error(ErrorCode::NotFound, fmt::format("cannot use \"{}\" as the workspace: {}", folder.string(), cause));
    }
    spelling_ = normal(fs::absolute(folder));
    // After a link, ".." means something else than it spells.
    if (!fs::equivalent(spelling_, path_, error)) spelling_ = path_;
}

Workspace::Workspace(const fs::path& copy, const fs::path& original) : Workspace(copy) { spelling_ = normal(original); }

std::string Workspace::resolve(const std::string& path) const {
    try {
        const std::string resolved = Place(*this, path).path_from_workspace();
        return resolved.empty() ? "." : resolved;
    } catch (const Error&) {
        return path;
    }
}

std::string Workspace::read(const std::string& path, std::size_t most) const {
    const Place place(*this, path);
    place.require_file_or_nothing();
    if (!place.status()) place.fail(ENOENT);
    const Descriptor file(openat(place.folder().get(), place.name(), for_reading));
    struct stat status{};
    if (!file.is_open() || fstat(file.get(), &status) != 0) place.fail();
    if (!S_ISREG(status.st_mode)) place.refuse("is not a regular file");

    std::string bytes(std::min(most, static_cast<std::size_t>(status.st_size)), '\0');
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t count = ::read(file.get(), bytes.data() + done, bytes.size() - done);
        if (count < 0 && errno != EINTR) place.fail();
        if (count == 0) bytes.resize(done);
        if (count > 0) done += static_cast<std::size_t>(count);
    }
    return bytes;
}

void Workspace::write(const std::string& path, std::string_view bytes) const {
    Place place(*this, path);
    if (path.ends_with('/')) place.refuse("is a folder");
    place.require_file_or_nothing();
    place.create_folders();
    const int folder = place.folder().get();
    const std::optional<struct stat>& old = place.status();
    // Renaming asks only for the folder's permission.
    if (old && ((old->st_mode & 0222) == 0 || faccessat(folder, place.name(), W_OK, 0) != 0)) {
        place.refuse("is read-only");
    }

    const std::string draft = fmt::format(".surefoot-{:016x}.tmp", random_bits());
    const Descriptor file(openat(folder, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666));
    if (!file.is_open()) place.fail();
    const auto give_up = [&] {
        const int cause = errno;
        unlinkat(folder, draft.c_str(), 0);
        place.fail(cause);
    };
    while (!bytes.empty()) {
        const ssize_t count = ::write(file.get(), bytes.data(), bytes.size());
        if (count < 0 && errno != EINTR) give_up();
        if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
    }
    if (old) {
        // Only root can give a file away, and a set-user-id bit must not pass to another owner.
        const bool same_owner = fchown(file.get(), old->st_uid, old->st_gid) == 0;
        if (fchmod(file.get(), old->st_mode & (same_owner ? 07777 : 0777)) != 0) give_up();
    }
    if (fsync(file.get()) != 0 || renameat(folder, draft.c_str(), folder, place.name()) != 0) give_up();
}

bool Workspace::walk(const std::string& path, bool deep, const std::function<bool(const Entry&)>& visit) const {
    const Place place(*this, path);
    if (!place.is_folder()) {
        if (!place.status()) place.fail(ENOENT);
        return visit({.path = place.path_from_workspace(), .is_file = S_ISREG(place.status()->st_mode)});
    }
    Walk walk{visit, deep};
    return walk.through(place.folder(), place.path_from_workspace(), 0) && walk.whole;
}

}  // namespace surefoot::agent
