// A folder, and the file operations that cannot leave it. Paths are walked one name at a time from open folders, and
// links are read rather than followed, so a link that changes during a call cannot lead outside either.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "base/descriptor.h"

namespace surefoot::agent {

// Immutable. A path may be relative to the folder or absolute. Every failure is an Error that quotes the path.
class Workspace {
public:
    struct Entry {
        std::string path;  // from the workspace
        bool is_folder = false;
        bool is_file = false;  // a regular one; a link is neither
    };

    // Throws NotFound unless `folder` is one.
    explicit Workspace(const std::filesystem::path& folder);
    // A copy, into which the paths below `original` lead.
    Workspace(const std::filesystem::path& copy, const std::filesystem::path& original);

    const std::filesystem::path& path() const { return path_; }

    // Where a path leads, from the top and without links. The path itself if it leads nowhere.
    std::string resolve(const std::string& path) const;

    // The first `most` bytes of a regular file.
    std::string read(const std::string& path, std::size_t most) const;

    // Replaces or creates a regular file, and the folders above it. A reader sees the old bytes or the new ones.
    void write(const std::string& path, std::string_view bytes) const;

    // Shows `visit` what is in the folder `path`, by name, or else the one file that it names. With `deep`, subfolders
    // follow, except for .git and those behind links. Returns false if it stopped early: `visit` returned false, or a
    // folder was too large or too deep.
    bool walk(const std::string& path, bool deep, const std::function<bool(const Entry&)>& visit) const;

private:
    class Place;

    std::filesystem::path path_;      // without links
    std::filesystem::path spelling_;  // as the user named it, but absolute
    Descriptor folder_;
};

}  // namespace surefoot::agent
