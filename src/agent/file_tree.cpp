#include "agent/file_tree.h"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "hub/checksum.h"
#include "hub/file.h"

namespace surefoot::agent {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_copied_entries = 200'000;
constexpr std::uint64_t most_copied_bytes = 2'000'000'000;

// A folder is visited before it is entered.
template <class Visit>
void walk_copy(const fs::path& copy, Visit visit) {
    fs::permissions(copy, fs::perms::owner_all, fs::perm_options::add);
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(copy)) {
        const fs::file_status status = entry.symlink_status();
        if (fs::is_directory(status)) fs::permissions(entry, fs::perms::owner_all, fs::perm_options::add);
        if (fs::is_regular_file(status) && (status.permissions() & fs::perms::owner_read) == fs::perms::none)
            fs::permissions(entry, fs::perms::owner_read, fs::perm_options::add);
        if (fs::is_regular_file(status) || fs::is_symlink(status)) visit(entry.path().lexically_relative(copy));
    }
}

std::vector<fs::directory_entry> entries_to_copy(const fs::path& from, const fs::path& except) {
    std::vector<fs::directory_entry> entries;
    std::uint64_t bytes = 0;
    for (fs::recursive_directory_iterator at(from, fs::directory_options::skip_permission_denied), end; at != end;
         ++at) {
        if (at->path() == except) {
            at.disable_recursion_pending();
            continue;
        }
        if (fs::is_regular_file(at->symlink_status())) bytes += at->file_size();
        entries.push_back(*at);
        if (entries.size() <= most_copied_entries && bytes <= most_copied_bytes) continue;
        throw Error(ErrorCode::TooLarge,
                    fmt::format("{} has more than {} files or {}, which is too much to copy into a sandbox; name a "
                                "smaller workspace",
                                from.string(), most_copied_entries, hub::spell_bytes(most_copied_bytes)));
    }
    return entries;
}

}  // namespace

FileState state_of(const fs::path& top, const fs::path& path) {
    fs::path file = top;
    fs::file_status status(fs::file_type::directory);
    for (const fs::path& name : path) {
        if (!fs::is_directory(status)) return fs::is_regular_file(status) ? "" : "o";
        std::error_code ignored;
        status = fs::symlink_status(file /= name, ignored);
        if (status.type() == fs::file_type::not_found) return "";
    }
    if (fs::is_symlink(status)) return "l" + fs::read_symlink(file).string();
    if (!fs::is_regular_file(status) || access(file.c_str(), R_OK) != 0) return "o";
    hub::Checksum checksum = hub::Checksum::sha256();
    checksum.add(hub::File(file, hub::File::Access::Read), [](std::uint64_t /*done*/) {});
    return ((status.permissions() & fs::perms::owner_exec) != fs::perms::none ? "x" : "f") + checksum.finish();
}

FileTree scan_copy(const fs::path& copy) {
    FileTree tree;
    walk_copy(copy, [&](const fs::path& path) {
        // A hook or a setting there would run outside the sandbox, the next time that git does.
        const auto is_git = [](const fs::path& name) { return lower_case(name.string()) == ".git"; };
        if (std::ranges::none_of(path, is_git)) tree[path] = state_of(copy, path);
    });
    return tree;
}

void copy_tree(const fs::path& from, const fs::path& to, const fs::path& except, const Cancelled& cancelled) {
    const std::vector<fs::directory_entry> entries = entries_to_copy(from, except);
    fs::create_directory(to);
    for (const fs::directory_entry& entry : entries) {
        if (cancelled()) throw Error(ErrorCode::Busy, "the copy of the workspace was cancelled");
        const fs::path target = to / entry.path().lexically_relative(from);
        const fs::file_status status = entry.symlink_status();
        if (fs::is_directory(status)) fs::create_directory(target);
        if (fs::is_symlink(status)) fs::copy_symlink(entry, target);
        if (!fs::is_regular_file(status) || access(entry.path().c_str(), R_OK) != 0) continue;
        fs::copy_file(entry, target);
        fs::last_write_time(target, entry.last_write_time());  // for make
    }
}

void remove_copy(const fs::path& copy) {
    if (fs::exists(copy)) walk_copy(copy, [](const fs::path& /*path*/) {});
    fs::remove_all(copy);
}

}  // namespace surefoot::agent
